//! Locates each glyph of a candidate zone, and tells which way its text runs.

use rten_tensor::NdTensor;
use rten_tensor::prelude::*;

use super::finder::Candidate;
use super::geometry::{Frame, Point};
use super::grid::Grid;
use super::network::{self, Networks, Weights, sigmoid};
use super::pyramid::Pyramid;
use super::rows::{self, Glyph};

static WEIGHTS: Weights =
    Weights::new(|| network::load(include_bytes!("../../weights/spotter.onnx")));

// The network sees a level crop in which glyphs are about `PITCH` pixels apart.
const PITCH: f32 = 8.0;
const CROP_HEIGHT: usize = 88;

// Its outputs, for each square of four pixels. The first four are the square's quarters
// in a map of glyph centres.
const LOG_HEIGHT: usize = 4;
const SLANT: usize = 5;
const BACKWARDS: usize = 6;

pub fn locate_glyphs(
    networks: &Networks,
    pyramid: &Pyramid,
    candidate: &Candidate,
) -> Option<Grid> {
    // Glare can split a zone, so a short patch may be either end of a 44-glyph line.
    let glyphs = candidate.glyphs.min(56.0);
    let margin = (46.0 - glyphs).max(5.0);
    let width = (((glyphs + 2.0 * margin) * PITCH) as usize).next_multiple_of(4);
    let middle = Point::new(width as f32, CROP_HEIGHT as f32) * 0.5;
    let right = candidate.step * PITCH.recip();
    let crop = Frame {
        origin: candidate.centre,
        right,
        down: right.perpendicular(),
    };

    let level = pyramid.level_for(right.length());
    let grey = level.resample(width, CROP_HEIGHT, |at| crop.place(at - middle));
    let map = networks.run(&WEIGHTS, grey, width);

    let peaks = peaks(&map);
    let output = |peak: &Peak, channel| map[[channel, peak.row / 2, peak.column / 2]];
    let glyphs = peaks.iter().map(|peak| Glyph {
        at: peak.at - middle,
        strength: peak.strength,
        height: PITCH * output(peak, LOG_HEIGHT).exp(),
        slant: output(peak, SLANT),
    });
    let mut grid = Grid {
        lines: rows::arrange(glyphs.collect())?,
    };
    for cell in grid.lines.iter_mut().flatten() {
        *cell = crop.nest(cell);
    }
    // Text that runs backwards is far more often turned half round than mirrored.
    let votes = peaks
        .iter()
        .map(|peak| peak.strength * output(peak, BACKWARDS));
    if votes.sum::<f32>() > 0.0 {
        grid.reverse();
        grid.turn_over();
    }
    Some(grid)
}

/// A local maximum in the map of glyph centres.
struct Peak {
    row: usize,
    column: usize,
    /// In the crop's pixels.
    at: Point,
    strength: f32,
}

fn peaks(map: &NdTensor<f32, 3>) -> Vec<Peak> {
    let [_, rows, columns] = map.shape();
    let logit = |row: usize, column: usize| map[[row % 2 * 2 + column % 2, row / 2, column / 2]];
    // A peak is a Gaussian, so its logarithm is a parabola, whose top three values fix.
    let summit = |logits: [f32; 3]| {
        let [before, here, after] = logits.map(|logit| sigmoid(logit).max(1e-4).ln());
        0.5 * (after - before) / (2.0 * here - before - after).max(1e-3)
    };
    let mut peaks = Vec::new();
    for row in 1..2 * rows - 1 {
        for column in 1..2 * columns - 1 {
            let here = logit(row, column);
            let beaten = |row| (column - 1..=column + 1).any(|column| logit(row, column) > here);
            if here < -1.2 || (row - 1..=row + 1).any(beaten) {
                continue;
            }
            let shift = Point::new(
                summit([logit(row, column - 1), here, logit(row, column + 1)]),
                summit([logit(row - 1, column), here, logit(row + 1, column)]),
            );
            let at = (Point::centre_of(column, row) + shift) * 2.0;
            peaks.push(Peak {
                row,
                column,
                at,
                strength: sigmoid(here),
            });
        }
    }
    peaks
}
