//! A rectangle of a document, as it lies in an image.

use image::GrayImage;
use serde::{Deserialize, Serialize};

use super::plane::Plane;
use crate::geometry::Point;
use crate::pyramid::Pyramid;

/// Where a page, a card or a portrait lies in an image.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// Its own top left, top right, bottom right and bottom left, as `[x, y]` in the image's
    /// pixels. They run anticlockwise in a mirrored image, and may lie outside the image.
    pub corners: [[f32; 2]; 4],
    /// Its width over its height, on the document itself.
    pub aspect: f32,
}

/// The corners of a rectangle, in an outline's order.
pub fn rectangle(top_left: Point, size: Point) -> [Point; 4] {
    let offsets = [(0.0, 0.0), (size.x, 0.0), (size.x, size.y), (0.0, size.y)];
    offsets.map(|(x, y)| top_left + Point::new(x, y))
}

impl Outline {
    /// From corners on a plane whose units are square.
    pub(crate) fn on(plane: &Plane, corners: [Point; 4]) -> Option<Self> {
        let side = |from: usize, to: usize| (corners[to] - corners[from]).length();
        let aspect = (side(0, 1) + side(3, 2)) / (side(0, 3) + side(1, 2));
        let corners = corners.map(|own| plane.place(own)).map(|at| [at.x, at.y]);
        let is_in_view = corners.as_flattened().iter().all(|value| value.is_finite());
        (is_in_view && aspect.is_normal()).then_some(Self { corners, aspect })
    }

    /// Takes the pixels of a level picture, `height` high, to the image's.
    pub(crate) fn plane(&self, height: u32) -> Option<Plane> {
        let size = Point::new(self.width(height) as f32, height as f32);
        let seen = self.corners.map(|[x, y]| Point::new(x, y));
        Plane::fit(rectangle(Point::default(), size).into_iter().zip(seen))
    }

    /// Of a level picture `height` high.
    pub(crate) fn width(&self, height: u32) -> u32 {
        (self.aspect * height as f32).round() as u32
    }

    /// A level, upright picture, `height` high. The image's edges repeat outwards.
    pub(crate) fn level(&self, pyramid: &Pyramid, height: u32) -> Option<GrayImage> {
        let (plane, width) = (self.plane(height)?, self.width(height));
        let middle = Point::new(width as f32, height as f32) * 0.5;
        let level = pyramid.level_for(plane.scale_at(middle));
        let greys = level.resample(width as usize, height as usize, |at| plane.place(at));
        let rounded = greys.iter().map(|grey| (grey + 0.5) as u8);
        GrayImage::from_raw(width, height, rounded.collect())
    }

    /// How much of it is in the image, from 0 to 1.
    pub(crate) fn share_in(&self, pyramid: &Pyramid) -> f32 {
        const ROWS: u32 = 16;
        let Some(plane) = self.plane(ROWS) else {
            return 0.0;
        };
        let columns = self.width(ROWS) as usize;
        let count = columns * ROWS as usize;
        let points = (0..count).map(|at| plane.place(Point::centre_of(at % columns, at / columns)));
        points.filter(|&at| pyramid.holds(at)).count() as f32 / count as f32
    }
}
