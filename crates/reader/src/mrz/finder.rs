//! Finds the places in an image that look like a zone, at any angle and size.

use rten_tensor::NdTensor;
use rten_tensor::prelude::*;

use super::geometry::Point;
use super::network::{self, Networks, Weights, sigmoid};
use super::pyramid::{Level, Pyramid};

static WEIGHTS: Weights =
    Weights::new(|| network::load(include_bytes!("../../weights/finder.onnx")));

// The network's outputs, for each square of `STRIDE` pixels.
const STRIDE: f32 = 8.0;
const INSIDE: usize = 0;
const AXIS_COS: usize = 1;
const AXIS_SIN: usize = 2;
const LOG_PITCH: usize = 3;
const UNIT_PITCH: f32 = 5.5;

/// Glyphs smaller than this are seen better in the next finer level.
const MIN_PITCH: f32 = 3.4;
/// A patch shorter than this many glyphs is a word or a texture.
const MIN_GLYPHS: f32 = 10.0;
// These two bound the time spent on an image without a zone. The first admits a full-HD
// or phone screenshot whole, and a 4K one or a 12-megapixel photo at half size.
pub const MAX_LEVEL_PIXELS: usize = 3_200_000;
const MAX_PER_LEVEL: usize = 4;

/// A patch that may be a zone, or part of one, in the image's pixels.
pub struct Candidate {
    pub centre: Point,
    /// One glyph's advance along the lines, or against them: the finder cannot tell.
    pub step: Point,
    /// The patch's length, in glyphs.
    pub glyphs: f32,
}

impl Candidate {
    pub fn is_small_for(&self, level: &Level) -> bool {
        self.step.length() < MIN_PITCH * level.scale
    }

    /// Whether a point is on these lines of print, or as near as the finder may err.
    pub fn holds(&self, point: Point) -> bool {
        let offset = (point - self.centre) * self.step.dot(self.step).recip();
        offset.dot(self.step).abs() < self.glyphs / 2.0 + 2.0
            && offset.dot(self.step.perpendicular()).abs() < 4.0
    }
}

/// The levels worth searching, coarsest first.
pub fn levels(pyramid: &Pyramid) -> impl Iterator<Item = &Level> {
    let holds_a_line = |level: &&Level| level.width.max(level.height) as f32 >= 30.0 * MIN_PITCH;
    let levels = pyramid.levels.iter().rev().filter(holds_a_line);
    levels.take_while(|level| level.pixels.len() <= MAX_LEVEL_PIXELS)
}

/// Those that surely hold the most glyphs first, so that a line of other print yields to a zone
/// that is shorter. Any that is small for this level comes after all that are not.
pub fn candidates(networks: &Networks, level: &Level) -> Vec<Candidate> {
    let grey = level.pixels.iter().copied().map(f32::from).collect();
    let map = networks.run(&WEIGHTS, grey, level.width);
    let mut found: Vec<_> = patches(&map)
        .iter()
        .map(|patch| measure(&map, patch, level.scale))
        .filter(|(found, _)| found.glyphs >= MIN_GLYPHS)
        .collect();
    found.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    found.sort_by_key(|(found, _)| found.is_small_for(level));
    let best = found.into_iter().take(MAX_PER_LEVEL);
    best.map(|(found, _)| found).collect()
}

/// The connected groups of squares, as `[row, column]`, that may be inside a zone.
fn patches(map: &NdTensor<f32, 3>) -> Vec<Vec<[usize; 2]>> {
    let [_, rows, columns] = map.shape();
    let mut unclaimed = map.slice(INSIDE).map(|&logit| sigmoid(logit) > 0.3);
    let mut claim = |square: &[usize; 2]| unclaimed.get_mut(*square).is_some_and(std::mem::take);
    let mut patches = Vec::new();
    for seed in (0..rows).flat_map(|row| (0..columns).map(move |column| [row, column])) {
        if !claim(&seed) {
            continue;
        }
        let mut patch = vec![seed];
        let mut explored = 0;
        while let Some(&[row, column]) = patch.get(explored) {
            let around = |at: usize| at.saturating_sub(1)..=at + 1;
            let neighbours = around(row).flat_map(|row| around(column).map(move |c| [row, c]));
            patch.extend(neighbours.filter(&mut claim));
            explored += 1;
        }
        patches.push(patch);
    }
    patches
}

/// Also gives the patch's area in square pitches, where a doubtful square counts for less.
fn measure(map: &NdTensor<f32, 3>, patch: &[[usize; 2]], scale: f32) -> (Candidate, f32) {
    let weight = |[row, column]: [usize; 2]| sigmoid(map[[INSIDE, row, column]]).powi(2);
    let area: f32 = patch.iter().copied().map(weight).sum();
    let mean = |value: &dyn Fn([usize; 2]) -> f32| {
        patch
            .iter()
            .map(|&square| weight(square) * value(square))
            .sum::<f32>()
            / area
    };
    let output = |channel| mean(&|[row, column]| map[[channel, row, column]]);
    let position = |[row, column]: [usize; 2]| Point::centre_of(column, row) * STRIDE;

    let pitch = UNIT_PITCH * output(LOG_PITCH).exp();
    let centre = Point::new(mean(&|s| position(s).x), mean(&|s| position(s).y));
    let offset = |square| position(square) - centre;

    // Axes are averaged with their angles doubled, so that opposite directions agree. The
    // patch's shape is the more exact of the two, but only when it is long.
    let shape = Point::new(
        mean(&|s| offset(s).x.powi(2) - offset(s).y.powi(2)),
        mean(&|s| 2.0 * offset(s).x * offset(s).y),
    );
    let texture = Point::new(output(AXIS_COS), output(AXIS_SIN));
    let doubled = shape + texture * (5.0 * pitch).powi(2);
    let (sin, cos) = (doubled.y.atan2(doubled.x) / 2.0).sin_cos();
    let axis = Point::new(cos, sin);

    let along = patch.iter().map(|&square| offset(square).dot(axis));
    let (start, end) = along.fold((0f32, 0f32), |(low, high), at| (low.min(at), high.max(at)));
    let found = Candidate {
        centre: (centre + axis * start.midpoint(end)) * scale,
        step: axis * (pitch * scale),
        glyphs: (end - start) / pitch,
    };
    (found, area * (STRIDE / pitch).powi(2))
}
