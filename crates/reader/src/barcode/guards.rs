//! Finds a code's guards: the start and stop patterns, which run its whole height.
//!
//! Each begins with a bar wider than any other, and has a space of three modules.

use std::sync::LazyLock;

use super::pattern::{MODULES, Paper, brightness, dot, normalised};
use crate::geometry::Point;
use crate::pyramid::{Level, Pyramid};

/// Rows and columns of pixels this far apart are searched. One or the other crosses a code
/// at 45 degrees or less.
const SPACING: usize = 6;
/// A wide bar of more pixels is left to the next coarser level.
const WIDE_BAR: std::ops::RangeInclusive<usize> = 7..=20;
/// Where the greys differ by less, there is no print.
const MIN_RANGE: u8 = 16;
const MIN_CONTRAST: f32 = 0.07;
// How well a crossing must correlate with the pattern to get a second look, to start a guard,
// and to go on with it.
const POSSIBLE: f32 = 0.65;
const LIKELY: f32 = 0.88;
const STILL_LIKELY: f32 = 0.8;
/// In modules. A row of symbols, which may look like a guard, is 3 to 5 high.
const HEIGHT: std::ops::Range<usize> = 14..400;
/// A guard is followed across glare or dirt this many modules long.
const MAX_GAP: usize = 16;
// These two bound the time spent on stripes that are nearly guards.
const MAX_TRACES: usize = 400;
const MAX_PAIRS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Start,
    Stop,
}

/// A pattern's samples: one a module, from the space before it to the bar after.
const SAMPLES: usize = MODULES + 2;

impl End {
    pub fn symbol(self) -> u32 {
        match self {
            Self::Start => 0b1_1111_1110_1010_1000,
            Self::Stop => 0b1_1111_1101_0001_0100,
        }
    }

    /// The wide bar's width, and the middle of the wide space, in modules.
    fn landmarks(self) -> (f32, f32) {
        match self {
            Self::Start => (8.0, 15.5),
            Self::Stop => (7.0, 10.5),
        }
    }

    /// Sharp, and blurred.
    fn templates(self) -> &'static [[f32; SAMPLES]; 2] {
        static TEMPLATES: LazyLock<[[[f32; SAMPLES]; 2]; 2]> = LazyLock::new(|| {
            [End::Start, End::Stop].map(|end| {
                [0.45, 0.9].map(|blur| {
                    let grey = |sample| brightness(end.symbol(), sample as f32 - 0.5, blur);
                    normalised(std::array::from_fn(grey))
                })
            })
        });
        &TEMPLATES[self as usize]
    }
}

/// One line across a guard.
#[derive(Clone, Copy)]
struct Crossing {
    end: End,
    middle: Point,
    /// One module, in the direction of reading.
    step: Point,
}

#[derive(Clone, Copy)]
pub struct Guard {
    end: End,
    /// Where its middle line ends: at the top and then the bottom, unless it is mirrored.
    pub tips: [Point; 2],
    /// One module across it, in the direction of reading.
    pub step: Point,
    likeness: f32,
}

/// Adds the guards that show in this level to those known.
pub fn find(pyramid: &Pyramid, level: &Level, guards: &mut Vec<Guard>) {
    let mut crossings = Vec::new();
    let rows = (0..level.height).map(|row| (Point::centre_of(0, row), row * level.width));
    let columns = (0..level.width).map(|column| (Point::centre_of(column, 0), column));
    let mut scan = |(first, index): (Point, usize), along: Point, stride: usize, count: usize| {
        let pixels = level.pixels[index..].iter().step_by(stride).take(count);
        for (start, width) in dark_runs(&pixels.copied().collect::<Vec<_>>()) {
            let middle = first + along * (start as f32 + 0.5 * (width - 1) as f32);
            let across = along * (width as f32 * level.scale);
            crossings.extend(Crossing::of_bar(pyramid, middle * level.scale, across));
        }
    };
    for row in rows.step_by(SPACING) {
        scan(row, Point::new(1.0, 0.0), 1, level.width);
    }
    for column in columns.step_by(SPACING) {
        scan(column, Point::new(0.0, 1.0), level.width, level.height);
    }

    crossings.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut traces_left = MAX_TRACES;
    for (_, crossing) in crossings {
        if traces_left > 0 && !guards.iter().any(|guard| guard.holds(&crossing)) {
            traces_left -= 1;
            guards.extend(crossing.trace(pyramid));
        }
    }
}

/// The start and width of each run that is dark enough and wide enough to be a wide bar.
fn dark_runs(line: &[u8]) -> Vec<(usize, usize)> {
    const STRETCH: usize = 16;
    let widen = |(low, high): (u8, u8), (dark, light): (u8, u8)| (low.min(dark), high.max(light));
    let range = |greys: &[u8]| greys.iter().map(|&grey| (grey, grey)).fold((255, 0), widen);
    let ranges: Vec<_> = line.chunks(STRETCH).map(range).collect();
    let (mut runs, mut width) = (Vec::new(), 0);
    for (stretch, greys) in line.chunks(STRETCH).enumerate() {
        let around = &ranges[stretch.saturating_sub(1)..ranges.len().min(stretch + 2)];
        let (low, high) = around.iter().copied().fold((255, 0), widen);
        if high - low < MIN_RANGE {
            width = 0;
            continue;
        }
        // Well under the grey that thin bars blur into.
        let threshold = low + (high - low) / 3;
        for (at, &grey) in greys.iter().enumerate() {
            if grey > threshold && WIDE_BAR.contains(&width) {
                runs.push((stretch * STRETCH + at - width, width));
            }
            width = if grey > threshold { 0 } else { width + 1 };
        }
    }
    runs
}

/// The pairs that could be one code's ends, the likeliest first, unless both are among the
/// first `known` guards.
pub fn pairs(guards: &[Guard], known: usize) -> Vec<(&Guard, &Guard)> {
    let with = |end| {
        guards
            .iter()
            .enumerate()
            .filter(move |(_, guard)| guard.end == end)
    };
    let all = with(End::Start).flat_map(|start| with(End::Stop).map(move |stop| (start, stop)));
    let mut pairs: Vec<_> = all
        .filter(|((a, start), (b, stop))| known <= *a.max(b) && start.faces(stop))
        .map(|((_, start), (_, stop))| (start, stop))
        .collect();
    let likeness = |(start, stop): &(&Guard, &Guard)| start.likeness + stop.likeness;
    pairs.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
    pairs.truncate(MAX_PAIRS);
    pairs
}

impl Guard {
    pub fn middle(&self) -> Point {
        (self.tips[0] + self.tips[1]) * 0.5
    }

    fn height(&self) -> f32 {
        (self.tips[1] - self.tips[0]).length()
    }

    fn holds(&self, crossing: &Crossing) -> bool {
        let (offset, module) = (crossing.middle - self.middle(), self.step.length());
        self.end == crossing.end
            && self.step.dot(crossing.step) > 0.0
            && offset.dot(self.step).abs() < 2.0 * module * module
            && offset.length() < 0.5 * self.height() + 2.0 * module
    }

    /// Whether `stop` is ahead of this, and as like it as perspective allows.
    fn faces(&self, stop: &Self) -> bool {
        let cosine = |a: Point, b: Point| a.dot(b) / (a.length() * b.length());
        let is_alike = |a: f32, b: f32| a.max(b) < 1.7 * a.min(b);
        let between = stop.middle() - self.middle();
        let columns = between.length() / self.step.length() / MODULES as f32;
        (3.0..45.0).contains(&columns)
            && cosine(self.step, stop.step) > 0.9
            && cosine(self.step + stop.step, between) > 0.9
            && is_alike(self.step.length(), stop.step.length())
            && is_alike(self.height(), stop.height())
    }
}

impl Crossing {
    /// The guards that may have this as their wide bar, each with its likeness.
    fn of_bar(
        pyramid: &Pyramid,
        middle: Point,
        across: Point,
    ) -> impl Iterator<Item = (f32, Self)> {
        let paper = Paper::new(pyramid, across.length() / 8.0);
        let guess = move |(end, direction): (End, f32)| {
            let (bar, _) = end.landmarks();
            let crossing = |stretch: f32| {
                let step = across * (direction * stretch / bar);
                let middle = middle + step * (0.5 * (MODULES as f32 - bar));
                Self { end, middle, step }
            };
            let scored = |each: Self| (each.rough_likeness(&each.greys(paper)), each);
            let first = Some(crossing(1.0));
            let first = first.filter(|first| first.contrast(paper) >= MIN_CONTRAST);
            let first = first.map(scored).filter(|first| first.0 >= POSSIBLE)?;
            // The bar's width is known only to a pixel or so.
            let all = [first, scored(crossing(0.91)), scored(crossing(1.09))];
            let best = all.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
            best.filter(|best| best.0 >= LIKELY)
        };
        let guesses = [End::Start, End::Stop].map(|end| [(end, 1.0), (end, -1.0)]);
        guesses.into_iter().flatten().filter_map(guess)
    }

    /// The point this many modules into the pattern.
    fn at(&self, modules: f32) -> Point {
        self.middle + self.step * (modules - 0.5 * MODULES as f32)
    }

    fn greys(&self, paper: Paper) -> [f32; SAMPLES] {
        paper.greys(self.at(-0.5), self.step)
    }

    /// Blind to the thin bars, which match only once the module is known exactly.
    fn rough_likeness(&self, greys: &[f32; SAMPLES]) -> f32 {
        let near = |at: usize| greys[at.saturating_sub(1)] + greys[(at + 1).min(SAMPLES - 1)];
        let smooth: [_; SAMPLES] = std::array::from_fn(|at| 2.0 * greys[at] + near(at));
        dot(&normalised(smooth), &self.end.templates()[1])
    }

    fn likeness(&self, paper: Paper) -> f32 {
        let greys = self.greys(paper);
        let even = normalised(greys);
        let [sharp, blurred] = self.end.templates().each_ref().map(|own| dot(&even, own));
        self.rough_likeness(&greys).midpoint(sharp.max(blurred))
    }

    /// How much darker the wide bar is than the wide space, as a share, which a shadow keeps.
    fn contrast(&self, paper: Paper) -> f32 {
        let (bar, space) = self.end.landmarks();
        1.0 - paper.grey(self.at(0.5 * bar)) / (paper.grey(self.at(space)) + 1.0)
    }

    fn moved(self, across: f32, along: f32) -> Self {
        let middle = self.middle + self.step * across + self.step.perpendicular() * along;
        Self { middle, ..self }
    }

    fn stretched(self, factor: f32) -> Self {
        let step = self.step * factor;
        Self { step, ..self }
    }

    /// At right angles to the bars, going by the slopes of grey along it. `None` if it
    /// runs more along them than across.
    fn squared(self, paper: Paper) -> Option<Self> {
        let reach = 0.7 * self.step.length();
        // Slopes are summed with their angles doubled, so that opposite ones agree.
        let mut doubled = Point::default();
        for at in (0..2 * MODULES).map(|half| self.at(0.5 * half as f32 - 0.5)) {
            let slope = |offset| paper.grey(at + offset) - paper.grey(at - offset);
            let (x, y) = (slope(Point::new(reach, 0.0)), slope(Point::new(0.0, reach)));
            doubled = doubled + Point::new(x * x - y * y, 2.0 * x * y);
        }
        let (sin, cos) = (0.5 * doubled.y.atan2(doubled.x)).sin_cos();
        let normal = Point::new(cos, sin);
        let step = normal * self.step.dot(normal);
        (step.length() > 0.6 * self.step.length()).then_some(Self { step, ..self })
    }

    /// The guard that this crosses, if it is one.
    fn trace(self, pyramid: &Pyramid) -> Option<Guard> {
        let paper = Paper::new(pyramid, self.step.length());
        let rough = self.squared(paper)?.follow_both_ways(paper, 0)?;
        // Its direction is now known well enough to hold across a gap.
        let again = Self {
            middle: rough.middle(),
            step: rough.step,
            ..self
        };
        again.follow_both_ways(paper, MAX_GAP)
    }

    fn follow_both_ways(self, paper: Paper, max_gap: usize) -> Option<Guard> {
        let mut best = (0.0, self);
        for size in [1.0, 1.0, 0.5, 0.25] {
            let (shift, stretch, from) = (0.4 * size, 0.05 * size, best.1);
            let shifted = [-shift, 0.0, shift].map(|shift| from.moved(shift, 0.0));
            let stretched = [1.0 - stretch, 1.0, 1.0 + stretch];
            let all = shifted.map(|each| stretched.map(|factor| each.stretched(factor)));
            best = likeliest(paper, all.into_iter().flatten())?;
        }
        let (likeness, first) = Some(best).filter(|best| best.0 >= LIKELY)?;
        let mut line = first.follow(paper, -1.0, max_gap);
        line.reverse();
        line.extend(first.follow(paper, 1.0, max_gap));
        if !HEIGHT.contains(&(line.len() / 2)) {
            return None;
        }

        // The straight line through the middles of its two halves.
        let mean = |points: &[Point]| {
            let sum = points.iter().fold(Point::default(), |sum, &at| sum + at);
            sum * (points.len() as f32).recip()
        };
        let (upper, lower) = line.split_at(line.len() / 2);
        let (origin, down) = (mean(upper), mean(lower) - mean(upper));
        let on_line = |at: Point| origin + down * ((at - origin).dot(down) / down.dot(down));
        Some(Guard {
            end: self.end,
            tips: [line[0], line[line.len() - 1]].map(on_line),
            step: down.perpendicular() * (-first.step.length() / down.length()),
            likeness,
        })
    }

    /// The guard's middle at every half module in one direction, as far as it shows.
    fn follow(mut self, paper: Paper, direction: f32, max_gap: usize) -> Vec<Point> {
        let mut usual_contrast = self.contrast(paper);
        let (mut line, mut missed) = (Vec::new(), 0);
        while line.len() < 2 * HEIGHT.end && missed <= 2 * max_gap {
            let along = 0.5 * direction * (missed + 1) as f32;
            let shift = 0.1 + 0.015 * missed as f32;
            let ahead = [0.0, -shift, shift].map(|shift| self.moved(shift, along));
            let needed = if missed < 3 { STILL_LIKELY } else { LIKELY };
            // Glare fades a guard slowly, but at its tip it fades at once.
            let shows = |(likeness, next): &(f32, Self)| {
                *likeness >= needed && next.contrast(paper) > 0.62 * usual_contrast
            };
            if let Some((_, next)) = likeliest(paper, ahead).filter(shows) {
                usual_contrast += 0.1 * (next.contrast(paper) - usual_contrast);
                (self, missed) = (next, 0);
                line.push(self.middle);
            } else {
                missed += 1;
            }
        }
        line
    }
}

fn likeliest(
    paper: Paper,
    crossings: impl IntoIterator<Item = Crossing>,
) -> Option<(f32, Crossing)> {
    let scored = crossings
        .into_iter()
        .map(|each| (each.likeness(paper), each));
    scored.max_by(|a, b| a.0.total_cmp(&b.0))
}
