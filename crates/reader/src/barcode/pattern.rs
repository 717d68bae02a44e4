//! Compares greys with a run of bars and spaces, whatever the light and the focus.
//!
//! A module is the width of the thinnest bar. Every symbol is 17 modules wide.

use crate::geometry::Point;
use crate::pyramid::{Level, Pyramid};

pub const MODULES: usize = 17;

/// Samples an image with white all round it, for codes cropped to their very ink.
#[derive(Clone, Copy)]
pub struct Paper<'a> {
    pyramid: &'a Pyramid,
    level: &'a Level,
}

impl<'a> Paper<'a> {
    /// For modules of about this many pixels.
    pub fn new(pyramid: &'a Pyramid, module: f32) -> Self {
        let level = pyramid.level_for(0.4 * module);
        Self { pyramid, level }
    }

    pub fn grey(self, at: Point) -> f32 {
        if self.pyramid.holds(at) {
            self.level.sample(at)
        } else {
            255.0
        }
    }

    /// At `N` points, a `step` apart.
    pub fn greys<const N: usize>(self, first: Point, step: Point) -> [f32; N] {
        let at = |steps: usize| first + step * steps as f32;
        if self.pyramid.holds(first) && self.pyramid.holds(at(N - 1)) {
            self.level.along(first, step)
        } else {
            std::array::from_fn(|steps| self.grey(at(steps)))
        }
    }
}

/// The brightness at `at` of a symbol blurred by `blur`, both in modules.
/// Its bits are its modules, the first highest, and 1 for a bar.
pub fn brightness(symbol: u32, at: f32, blur: f32) -> f32 {
    let light = |module: i32| match module {
        0..17 => f32::from(symbol >> (16 - module) & 1 == 0),
        // Whatever precedes a symbol ends in a space, and what follows begins with a bar.
        -1 => 1.0,
        17 => 0.0,
        -2 => 0.7,
        18 => 0.3,
        _ => 0.5,
    };
    let weight = |module: i32| (-0.5 * ((module as f32 + 0.5 - at) / blur).powi(2)).exp();
    let near = || at as i32 - 3..=at as i32 + 3;
    let total: f32 = near().map(|module| weight(module) * light(module)).sum();
    total / near().map(weight).sum::<f32>()
}

/// Without their mean and of length 1, so that a dot product of two is their correlation.
pub fn normalised<const N: usize>(greys: [f32; N]) -> [f32; N] {
    let mean = greys.iter().sum::<f32>() / N as f32;
    let centred = greys.map(|grey| grey - mean);
    let scale = (dot(&centred, &centred) + 1e-6).sqrt().recip();
    centred.map(|grey| grey * scale)
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
