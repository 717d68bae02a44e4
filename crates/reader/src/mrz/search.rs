//! Decides where to look next, and when to stop.

use super::alphabet::{Cell, FILLER};
use super::decoder::{self, Reading};
use super::finder::{self, Candidate};
use super::grid::Grid;
use super::network::Networks;
use super::pyramid::Pyramid;
use super::{classifier, spotter};

/// Bounds the time spent on an image full of print that is nearly a zone.
const MAX_READS: usize = 8;

/// A reading this cheap, about nine chances in ten of being exact, needs no second look.
const SETTLED: f32 = 0.1;

/// Beside a zone that passed, a patch of fewer glyphs is the page's other print. A card's
/// lines have 30, which the finder may underestimate.
const WHOLE_ZONE: f32 = 24.0;

pub struct Search<'a> {
    pub networks: &'a Networks,
    pub pyramid: &'a Pyramid,
    pub expect_country: Option<&'a str>,
}

impl Search<'_> {
    /// A reading of each zone that passes or, if none does, the best that failed.
    pub fn run(&self) -> Vec<Reading> {
        let mut passed: Vec<(Reading, Candidate)> = Vec::new();
        let mut failed: Option<Reading> = None;
        let mut reads_left = MAX_READS;
        for level in finder::levels(self.pyramid) {
            for candidate in finder::candidates(self.networks, level) {
                let is_worth_reading = if passed.is_empty() {
                    // Small print waits for the next level, if the search gets that far.
                    !candidate.is_small_for(level)
                } else {
                    candidate.glyphs >= WHOLE_ZONE
                        && !passed.iter().any(|(_, zone)| zone.holds(candidate.centre))
                };
                if !is_worth_reading {
                    continue;
                }
                match self.read_candidate(candidate, &mut reads_left) {
                    Some(found) if found.0.passes() => passed.push(found),
                    Some((reading, _)) => {
                        let both = failed.into_iter().chain([reading]);
                        failed = both.min_by(|a, b| a.cost().total_cmp(&b.cost()));
                    }
                    None => {}
                }
            }
            // Documents side by side have print of one size, so a finer level, at four times
            // the cost, holds no other, unless it was luck to find print so small in this one.
            let has_seen_all = passed.iter().any(|(_, zone)| !zone.is_small_for(level));
            // Nor does a misprinted zone read better up close.
            let is_misprinted = failed.as_ref().is_some_and(|reading| reading.is_legible);
            if has_seen_all || is_misprinted || reads_left == 0 {
                break;
            }
        }
        if passed.is_empty() {
            return failed.into_iter().collect();
        }
        passed.into_iter().map(|(reading, _)| reading).collect()
    }

    /// The better of up to two readings, and where its zone lies.
    fn read_candidate(
        &self,
        candidate: Candidate,
        reads_left: &mut usize,
    ) -> Option<(Reading, Candidate)> {
        let mut best: Option<(Reading, Candidate)> = None;
        for grid in self.grids(candidate).take(*reads_left) {
            *reads_left -= 1;
            let outline = grid.outline();
            let found = self.read(grid).map(|reading| (reading, outline));
            let both = best.into_iter().chain(found);
            best = both.min_by(|a, b| a.0.cost().total_cmp(&b.0.cost()));
            if best.as_ref().is_some_and(|best| best.0.cost() < SETTLED) {
                break;
            }
        }
        best
    }

    /// The candidate's glyphs and then, if asked, the same again from a crop fitted to them.
    fn grids(&self, candidate: Candidate) -> impl Iterator<Item = Grid> {
        let mut next = Some(candidate);
        let locate = move || {
            let grid = spotter::locate_glyphs(self.networks, self.pyramid, &next.take()?)?;
            next = Some(grid.outline());
            Some(grid)
        };
        std::iter::from_fn(locate).take(2)
    }

    /// Reads a grid as the spotter laid it or, failing that, as its mirror image.
    fn read(&self, mut grid: Grid) -> Option<Reading> {
        let cells = classifier::classify(self.networks, self.pyramid, &grid);
        // Upside down, a zone shows the classifier its fillers and little else.
        let is_filler = |cell: &Cell| cell.probability(FILLER) > 0.5;
        if !cells.iter().flatten().any(is_filler) {
            return None;
        }
        decoder::decode(&cells, self.expect_country).or_else(|| {
            grid.turn_over();
            let cells = classifier::classify(self.networks, self.pyramid, &grid);
            decoder::decode(&cells, self.expect_country)
        })
    }
}
