//! An image at its own size and at every halving, to be sampled at any scale.

use image::GrayImage;

use super::geometry::Point;

/// Two lines of the smallest legible glyphs need this many pixels.
const SHORTEST_SIDE: usize = 12;

pub struct Pyramid {
    /// Finest first. Empty when the image is too small to hold a zone.
    pub levels: Vec<Level>,
}

pub struct Level {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<u8>,
    /// How many of the image's pixels one of this level's spans.
    pub scale: f32,
}

impl Pyramid {
    pub fn new(image: GrayImage) -> Self {
        let full = Level {
            width: image.width() as usize,
            height: image.height() as usize,
            pixels: image.into_raw(),
            scale: 1.0,
        };
        let is_useful = |level: &Level| level.width.min(level.height) >= SHORTEST_SIDE;
        let levels = std::iter::successors(Some(full).filter(is_useful), |level| {
            Some(level.halved()).filter(is_useful)
        });
        Self {
            levels: levels.collect(),
        }
    }

    /// The image's width and height.
    pub fn size(&self) -> Point {
        Point::new(self.levels[0].width as f32, self.levels[0].height as f32)
    }

    /// Whether a point is in the image.
    pub fn holds(&self, at: Point) -> bool {
        let size = self.size();
        (0.0..size.x).contains(&at.x) && (0.0..size.y).contains(&at.y)
    }

    /// The level to sample every `step` image pixels, with neither aliasing nor blur.
    pub fn level_for(&self, step: f32) -> &Level {
        let sharp_enough = self.levels.iter().rfind(|level| level.scale <= step * 1.2);
        sharp_enough.unwrap_or(&self.levels[0])
    }
}

impl Level {
    /// The grey at a point given in the image's pixels. The edges repeat outwards.
    #[inline]
    pub fn sample(&self, at: Point) -> f32 {
        self.blend(self.locate(at))
    }

    /// The greys at `N` points, a `step` apart.
    pub fn along<const N: usize>(&self, first: Point, step: Point) -> [f32; N] {
        let (mut spots, mut greys) = ([first; N], [0.0; N]);
        for (steps, spot) in (0u8..).zip(&mut spots) {
            *spot = self.locate(first + step * f32::from(steps));
        }
        for (grey, spot) in greys.iter_mut().zip(spots) {
            *grey = self.blend(spot);
        }
        greys
    }

    /// Rows of greys. `place` takes the centre of each of their pixels to the image.
    pub fn resample(
        &self,
        width: usize,
        height: usize,
        place: impl Fn(Point) -> Point,
    ) -> Vec<f32> {
        let mut greys = Vec::with_capacity(width * height);
        let mut spots = Vec::with_capacity(width);
        for row in 0..height {
            // Apart from the fetching, the arithmetic is done for several pixels at once.
            let centres = (0..width as i32).map(|x| Point::new(x as f32 + 0.5, row as f32 + 0.5));
            spots.extend(centres.map(|centre| self.locate(place(centre))));
            greys.extend(spots.drain(..).map(|spot| self.blend(spot)));
        }
        greys
    }

    /// In this level's pixels, from the centre of its first one.
    #[inline]
    fn locate(&self, at: Point) -> Point {
        let own = |position: f32, size: usize| {
            (position * self.scale.recip() - 0.5).clamp(0.0, (size - 1) as f32)
        };
        Point::new(own(at.x, self.width), own(at.y, self.height))
    }

    #[inline(always)]
    fn blend(&self, spot: Point) -> f32 {
        let split = |position: f32, size: usize| {
            let before = (position as i32).min(size as i32 - 2);
            (before as usize, position - before as f32)
        };
        let (column, across) = split(spot.x, self.width);
        let (row, down) = split(spot.y, self.height);
        let square = &self.pixels[row * self.width + column..][..self.width + 2];
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        let along = |at: usize| mix(square[at].into(), square[at + 1].into(), across);
        mix(along(0), along(self.width), down)
    }

    fn halved(&self) -> Self {
        let (width, height) = (self.width / 2, self.height / 2);
        let mut pixels = Vec::with_capacity(width * height);
        for rows in self.pixels.chunks_exact(2 * self.width) {
            let (upper, lower) = rows.split_at(self.width);
            let squares = upper
                .as_chunks::<2>()
                .0
                .iter()
                .zip(lower.as_chunks::<2>().0);
            pixels.extend(squares.map(|(&[a, b], &[c, d])| {
                ((u16::from(a) + u16::from(b) + u16::from(c) + u16::from(d) + 2) / 4) as u8
            }));
        }
        Self {
            width,
            height,
            pixels,
            scale: self.scale * 2.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_agrees_on_where_a_point_is() {
        let ramp = GrayImage::from_fn(101, 67, |x, y| [(x + 2 * y) as u8].into());
        let pyramid = Pyramid::new(ramp);
        assert_eq!(pyramid.levels.len(), 3);
        for level in &pyramid.levels {
            let grey = level.sample(Point::centre_of(40, 30));
            assert!((grey - 100.0).abs() <= 0.5, "{grey} at {}", level.scale);
        }
    }
}
