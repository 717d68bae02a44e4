//! A view of part of an image, and the lines of print in it.

use std::cell::OnceCell;

use super::captions::{self, Mention};
use super::dates;
use super::readings::Readings;
use super::tracer::{self, TILE, Trace};
use super::transcriber::{self, CAP_ACROSS, CAP_DOWN, Frames, STRIDE, STRIP_HEIGHT};
use crate::geometry::Point;
use crate::network::Networks;
use crate::page::Plane;
use crate::pyramid::Pyramid;

/// One way to cut out a line, in its heights.
#[derive(Clone, Copy)]
struct Look {
    size: f32,
    drop: f32,
    /// Paper taken in beyond each end. A trace may stop a letter short, or close to clutter.
    margin: f32,
}

/// Every line is cut out this way,
const GLANCE: Look = Look {
    size: 1.0,
    drop: 0.0,
    margin: 0.7,
};
/// and one that matters in these too. A misreading seldom survives all three.
const CLOSER_LOOKS: [Look; 2] = [
    Look {
        size: 1.1,
        drop: 0.03,
        margin: 1.1,
    },
    Look {
        size: 0.91,
        drop: -0.03,
        margin: 0.9,
    },
];
/// In an upright view, anything smaller is microprint or a pattern.
const SMALLEST_PRINT: f32 = 6.0;
/// The widest space between two words of one line, in heights.
const WIDEST_SPACE: f32 = 1.0;
// The least resolution and sharpness at which these marks show.
const SHOWS_ACCENTS: (f32, f32) = (5.0, 0.33);
const SHOWS_HYPHENS: (f32, f32) = (8.0, 0.38);
/// Bounds the time spent on a page full of print: the lines' total length, in heights.
const MOST_PRINT: f32 = 1200.0;

pub struct View<'a> {
    pub networks: &'a Networks,
    pub pyramid: &'a Pyramid,
    /// Where each of the view's points is in the image.
    pub plane: Plane,
    /// In the view's pixels.
    pub size: Point,
}

pub struct Line<'a> {
    pub trace: Trace,
    /// As read at a glance, which is enough to tell what the line is.
    pub text: String,
    view: &'a View<'a>,
    glance: Frames,
    readings: OnceCell<Readings>,
    mentions: OnceCell<Vec<Mention>>,
}

impl<'a> View<'a> {
    pub fn traces(&self) -> Vec<Trace> {
        let [width, height] =
            [self.size.x, self.size.y].map(|side| (side as usize).next_multiple_of(TILE));
        let level = self.pyramid.level_for(self.plane.scale_at(self.size * 0.5));
        let grey = level.resample(width, height, |point| self.plane.place(point));
        tracer::trace(self.networks, grey, width)
    }

    /// The lines of an upright, level view, from the top down.
    pub fn lines(&'a self) -> Vec<Line<'a>> {
        let mut traces = self.traces();
        traces.retain(|trace| trace.direction().x > 0.95 && trace.height >= SMALLEST_PRINT);
        let mut lines = self.read(join(traces));
        lines.sort_by(|a, b| a.trace.middle().y.total_cmp(&b.trace.middle().y));
        lines
    }

    /// Of too much print, the largest is read.
    pub fn read(&'a self, mut traces: Vec<Trace>) -> Vec<Line<'a>> {
        traces.sort_by(|a, b| b.height.total_cmp(&a.height));
        let mut print = 0.0;
        traces.retain(|trace| {
            print += trace.length() / trace.height + 2.0 * GLANCE.margin;
            print < MOST_PRINT
        });
        let strips: Vec<_> = traces.iter().map(|t| self.strip(t, GLANCE)).collect();
        let frames = transcriber::transcribe(self.networks, &strips);
        let lines = traces.into_iter().zip(frames).map(|(trace, frames)| Line {
            trace,
            text: frames.glance(),
            view: self,
            glance: frames,
            readings: OnceCell::new(),
            mentions: OnceCell::new(),
        });
        lines.filter(|line| !line.text.is_empty()).collect()
    }

    fn strip(&self, trace: &Trace, Look { size, drop, margin }: Look) -> Vec<f32> {
        let height = trace.height * size;
        let length = trace.length() + 2.0 * margin * trace.height;
        let width = ((length / height * CAP_ACROSS) as usize).next_multiple_of(STRIDE);
        let right = trace.direction() * (height / CAP_ACROSS);
        let down = trace.direction().perpendicular() * (height / CAP_DOWN);
        let middle = Point::new(width as f32, STRIP_HEIGHT as f32) * 0.5;
        let step = self.plane.scale_at(trace.middle()) * height / CAP_ACROSS;
        let level = self.pyramid.level_for(step);
        level.resample(width, STRIP_HEIGHT, |centre| {
            let Point { x, y } = centre - middle;
            self.plane
                .place(trace.middle() + right * x + down * (y + drop * CAP_DOWN))
        })
    }
}

/// Mends the lines that a stamp, a crease or a wide space broke.
fn join(mut traces: Vec<Trace>) -> Vec<Trace> {
    traces.sort_by(|a, b| a.start.x.total_cmp(&b.start.x));
    let mut joined: Vec<Trace> = Vec::new();
    for next in traces {
        let leads_to_it = |trace: &&mut Trace| {
            let gap = (next.start - trace.end) * trace.height.recip();
            let is_alike = (0.8..1.25).contains(&(next.height / trace.height));
            is_alike && (-0.7..WIDEST_SPACE).contains(&gap.x) && gap.y.abs() < 0.25
        };
        match joined.iter_mut().find(leads_to_it) {
            Some(trace) => {
                let share = next.length() / (trace.length() + next.length());
                trace.height += share * (next.height - trace.height);
                trace.end = next.end;
            }
            None => joined.push(next),
        }
    }
    joined
}

impl Line<'_> {
    /// What it may say, on a closer look.
    pub fn readings(&self) -> &Readings {
        self.readings.get_or_init(|| {
            let strips = CLOSER_LOOKS.map(|look| self.view.strip(&self.trace, look));
            let closer = transcriber::transcribe(self.view.networks, &strips);
            let looks = closer.iter().chain([&self.glance]);
            Readings::agreed(&looks.map(Frames::readings).collect::<Vec<_>>())
        })
    }

    /// The known captions in it.
    pub fn mentions(&self) -> &[Mention] {
        self.mentions.get_or_init(|| captions::mentions(&self.text))
    }

    pub fn is_caption(&self) -> bool {
        !self.mentions().is_empty()
    }

    pub fn digits(&self) -> usize {
        self.text.bytes().filter(u8::is_ascii_digit).count()
    }

    pub fn has_date(&self) -> bool {
        dates::find(&self.text, 2099).next().is_some()
    }

    /// Whether `next` starts under this line, and near it.
    pub fn precedes(&self, next: &Self) -> bool {
        let Point { x, y } = self.trace.locate(next.trace.start);
        (-3.0..self.trace.length() / self.trace.height).contains(&x) && (0.6..3.2).contains(&y)
    }

    /// The height of its capitals in the image's pixels.
    pub fn resolution(&self) -> f32 {
        self.trace.height * self.view.plane.scale_at(self.trace.middle())
    }

    /// Whether it is clear enough to tell that `text` lacks no accent, and that each of its
    /// spaces is no hyphen. Where those have blurred away, the letters still read as sure.
    pub fn would_show_marks(&self, text: &str) -> bool {
        let (resolution, sharpness) = if text.contains(' ') {
            SHOWS_HYPHENS
        } else {
            SHOWS_ACCENTS
        };
        self.resolution() >= resolution && self.sharpness() >= sharpness
    }

    /// How much its greys change in one column, beside four: from 0.25 in a blur, up to 1.
    fn sharpness(&self) -> f32 {
        let strip = self.view.strip(&self.trace, GLANCE);
        let rows = strip.chunks(strip.len() / STRIP_HEIGHT);
        let capitals = rows.skip(STRIP_HEIGHT / 4).take(STRIP_HEIGHT / 2);
        let change = |apart: usize| -> f32 {
            let pairs = capitals
                .clone()
                .flat_map(|row| row.iter().zip(&row[apart..]));
            pairs.map(|(a, b)| (a - b).powi(2)).sum()
        };
        (change(1) / change(4)).sqrt()
    }

    /// Whether `next` is the line under this one, in the same column and print.
    pub fn runs_on_into(&self, next: &Self) -> bool {
        let Point { x, y } = self.trace.locate(next.trace.start);
        let size = next.trace.height / self.trace.height;
        x.abs() < 1.0 && (1.0..2.3).contains(&y) && (0.8..1.25).contains(&size)
    }
}
