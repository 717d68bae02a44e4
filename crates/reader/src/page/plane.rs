//! A flat surface seen in perspective.

use crate::geometry::Point;

/// A phone's focal length, in lengths of its image's longer side.
const FOCAL_LENGTH: f64 = 0.8;

/// Takes points on a surface to the image: a homography, by rows.
#[derive(Clone, Copy, Debug)]
pub struct Plane([[f64; 3]; 3]);

impl Plane {
    /// By least squares, from four or more points on the surface and their images.
    /// `None` if they lie on one line.
    pub fn fit(pairs: impl IntoIterator<Item = (Point, Point)>) -> Option<Self> {
        let mut normal = [[0.0; 9]; 8];
        for (own, seen) in pairs {
            let [u, v, x, y] = [own.x, own.y, seen.x, seen.y].map(f64::from);
            for equation in [
                [u, v, 1.0, 0.0, 0.0, 0.0, -u * x, -v * x, x],
                [0.0, 0.0, 0.0, u, v, 1.0, -u * y, -v * y, y],
            ] {
                for (row, weight) in normal.iter_mut().zip(equation) {
                    add(row, weight, equation);
                }
            }
        }
        // The matrix is positive definite, so elimination needs no exchange of rows.
        for pivot in 0..8 {
            let unit = normal[pivot].map(|value| value / normal[pivot][pivot]);
            for row in &mut normal {
                add(row, -row[pivot], unit);
            }
            normal[pivot] = unit;
        }
        let [a, b, c, d, e, f, g, h] = normal.map(|row| row[8]);
        let rows = [[a, b, c], [d, e, f], [g, h, 1.0]];
        let is_solved = rows.as_flattened().iter().all(|value| value.is_finite());
        is_solved.then_some(Self(rows))
    }

    /// A surface that faces the camera: where its origin is, and one unit to the right on it.
    pub fn level(origin: Point, right: Point) -> Self {
        let down = right.perpendicular();
        let rows = [
            [right.x, down.x, origin.x],
            [right.y, down.y, origin.y],
            [0.0, 0.0, 1.0],
        ];
        Self(rows.map(|row| row.map(f64::from)))
    }

    /// The image of a point on the surface. Not a number if it is behind the camera.
    #[inline]
    pub fn place(&self, own: Point) -> Point {
        let (u, v) = (f64::from(own.x), f64::from(own.y));
        let [x, y, depth] = self.0.map(|[a, b, c]| a * u + b * v + c);
        let nearness = if depth > 0.0 { depth.recip() } else { f64::NAN };
        Point::new((x * nearness) as f32, (y * nearness) as f32)
    }

    /// How many of the image's pixels one unit spans, around a point on the surface.
    pub fn scale_at(&self, own: Point) -> f32 {
        let span = |step| (self.place(own + step) - self.place(own - step)).length();
        span(Point::new(0.5, 0.0)).midpoint(span(Point::new(0.0, 0.5)))
    }

    /// The same surface, were its top as far from the camera as its bottom.
    pub fn without_lean(self) -> Self {
        let [xs, ys, depths] = self.0;
        let straighten = |[a, b, c]: [f64; 3]| [a, b - c * depths[1], c];
        Self([xs, ys, depths].map(straighten))
    }

    /// The same surface, with a unit down as long as a unit across.
    pub fn with_square_units(self, image: Point) -> Self {
        let unit = f64::from(self.unit_down(image));
        Self(self.0.map(|[a, b, c]| [a, b / unit, c]))
    }

    /// How many units across one unit down is, if a phone took an image of this size.
    /// In a scan, it is as many as it looks.
    pub fn unit_down(&self, image: Point) -> f32 {
        let [xs, ys, depths] = self.0;
        let (width, height) = (f64::from(image.x), f64::from(image.y));
        let length = |axis: usize| {
            let x = xs[axis] - 0.5 * width * depths[axis];
            let y = ys[axis] - 0.5 * height * depths[axis];
            let z = FOCAL_LENGTH * width.max(height) * depths[axis];
            (x * x + y * y + z * z).sqrt()
        };
        (length(1) / length(0)) as f32
    }
}

fn add(sums: &mut [f64; 9], weight: f64, terms: [f64; 9]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += weight * term;
    }
}
