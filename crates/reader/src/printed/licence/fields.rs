//! Finds the numbered fields of a licence among its lines.
//!
//! Directive 2006/126/EC fixes their numbers and their order. Some states print the numbers
//! too small to read, and then the order alone has to leave no doubt.

use crate::printed::dates;
use crate::printed::spelling::{closest_part, skeleton};
use crate::printed::transcriber::FOREIGN;
use crate::printed::view::Line;

const NUMERALS: [&str; 11] = ["4a", "4b", "4c", "4d", "1", "2", "3", "5", "7", "8", "9"];
/// Birth, issue and expiry.
const DATED: [&str; 3] = ["3", "4a", "4b"];

/// "Driving licence" in the languages of the states that follow the model, as skeletons.
const TITLES: &str = "DRIVINGLICENCE PERMISDECONDUIRE FUHRERSCHEIN RIJBEWIJS PATENTEDIGUIDA \
    PERMISODECONDUCCION CARTADECONDUCAO PRAWOJAZDY RIDICSKYPRUKAZ VODICSKYPREUKAZ \
    VEZETOIENGEDELY PERMISDECONDUCERE VOZNISKODOVOLJENJE VOZACKADOZVOLA KORKORT KOEREKORT \
    FOERERKORT AJOKORTTI JUHILUBA VADITAJAAPLIECIBA VAIRUOTOJOPAZYMEJIMAS OKUSKIRTEINI";

/// A line, and the number of its field if that could be read.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub line: &'a Line<'a>,
    numeral: Option<&'static str>,
    /// The numeral stands apart, so nothing in the line is one.
    is_bare: bool,
}

/// One of the dates in a line.
#[derive(Clone, Copy)]
pub struct Dated<'a> {
    pub line: &'a Line<'a>,
    pub index: usize,
    numeral: Option<&'static str>,
}

pub struct Fields<'a> {
    /// From the top down.
    entries: Vec<Entry<'a>>,
    /// In reading order. Only those with nothing but a numeral before them.
    dates: Vec<Dated<'a>>,
}

/// The numeral that `text` starts with, and the rest.
fn split_numeral(text: &str) -> Option<(&'static str, &str)> {
    NUMERALS.into_iter().find_map(|numeral| {
        let rest = text.strip_prefix(numeral)?;
        let value = rest.trim_start_matches(['.', ',', ')', ' ']);
        let starts_name =
            matches!(numeral, "1" | "2") && rest.chars().take(3).all(char::is_alphabetic);
        (value.is_empty() || value.len() < rest.len() || starts_name).then_some((numeral, value))
    })
}

/// What a line says, on a closer look if a glance just missed a date in it.
fn with_date<'a>(line: &'a Line) -> &'a str {
    if line.has_date() || line.digits() < 6 {
        return &line.text;
    }
    let mut likely = line
        .readings()
        .iter()
        .take_while(|(_, probability)| *probability > 0.05);
    let dated = likely.find(|(text, _)| dates::find(text, 2099).next().is_some());
    dated.map_or(&line.text, |(text, _)| text)
}

fn is_title(line: &Line) -> bool {
    let letters = skeleton(&line.text);
    let mut titles = TITLES.split(' ');
    titles.any(|title| closest_part(&letters, title).0 <= (title.len() - 4) / 4)
}

impl Entry<'_> {
    /// A reading of the line, without its numeral.
    pub fn value<'t>(&self, text: &'t str) -> &'t str {
        let split = split_numeral(text).filter(|_| !self.is_bare);
        split.map_or(text, |(_, value)| value)
    }

    fn text(&self) -> &str {
        self.value(&self.line.text)
    }

    /// Whether it ends in Latin letters, if that is sure. One smudged letter can look foreign.
    fn is_latin(&self) -> Option<bool> {
        let ends_latin = |text: &String| Some(text.rfind(FOREIGN) <= text.rfind('/'));
        Some(self.line.readings().parse(ends_latin).sure()?.value)
    }

    /// Whether it could be the licence's number, with its small numeral misread.
    fn may_be_misnumbered(&self) -> bool {
        // These fields hold as many digits, and an address has words too.
        let is_another = matches!(self.numeral, Some("4a" | "4b" | "4c" | "4d" | "8"));
        let is_word = |word: &str| word.len() > 2 && word.chars().all(char::is_alphabetic);
        // With only a space after it, the numeral may be the number's first digit.
        let stands_apart = self.is_bare || self.line.text.get(1..2) == Some(".");
        stands_apart && !is_another && !self.text().split(' ').any(is_word)
    }
}

impl<'a> Fields<'a> {
    /// `None` unless the lines are those of a licence's front.
    pub fn new(lines: &'a [Line<'a>]) -> Option<Self> {
        let alone = |line: &Line| {
            split_numeral(&line.text)
                .filter(|(_, rest)| rest.is_empty())
                .map(|(numeral, _)| numeral)
        };
        let entries = lines
            .iter()
            .filter(|line| alone(line).is_none())
            .map(|line| {
                let apart = lines.iter().filter(|left| {
                    let at = line.trace.locate(left.trace.end);
                    (-4.5..0.5).contains(&at.x) && at.y.abs() < 0.7
                });
                let own = split_numeral(&line.text).map(|(numeral, _)| numeral);
                let apart = apart.filter_map(alone).next().filter(|_| own.is_none());
                Entry {
                    line,
                    numeral: own.or(apart),
                    is_bare: apart.is_some(),
                }
            });
        let entries: Vec<_> = entries.collect();

        let mut dates = Vec::new();
        for entry in &entries {
            for (index, found) in dates::find(with_date(entry.line), 2099).enumerate() {
                let before = found.before.trim_matches(['.', ',', ' ']);
                let numeral = match split_numeral(before) {
                    Some((numeral, "")) => Some(numeral),
                    None if before.len() <= 2 => entry.numeral.filter(|_| index == 0),
                    // America numbers its fields too, but also names them, and puts the month first.
                    _ => continue,
                };
                dates.push(Dated {
                    line: entry.line,
                    index,
                    numeral,
                });
            }
        }
        let has_numerals = entries
            .iter()
            .filter(|entry| entry.numeral.is_some())
            .count()
            >= 2;
        let fields = Self { entries, dates };
        let is_numbered = DATED
            .iter()
            .filter_map(|numeral| fields.numbered(numeral))
            .count()
            >= 2;
        let is_titled = has_numerals && lines.iter().any(is_title) && !fields.dates.is_empty();
        (is_numbered || is_titled).then_some(fields)
    }

    fn numbered(&self, numeral: &str) -> Option<Dated<'a>> {
        only(
            self.dates
                .iter()
                .copied()
                .filter(|date| date.numeral == Some(numeral)),
        )
    }

    /// Of birth, issue and expiry.
    pub fn dates(&self) -> [Option<Dated<'a>>; 3] {
        let mut dates = self.dates.clone();
        if let [_, second, third] = &mut dates[..] {
            // Issue and expiry may share a row, which need not be quite level.
            let at = second.line.trace.locate(third.line.trace.start);
            if at.y < 0.7 && at.x < -4.0 {
                std::mem::swap(second, third);
            }
        }
        // Small numerals are often misread, so only a plain contradiction overrules the order.
        let is_in_order = |[birth, issue, expiry]: [Option<&str>; 3]| {
            !matches!(birth, Some("4a" | "4b"))
                && issue != Some("3")
                && [issue, expiry] != [Some("4b"), Some("4a")]
        };
        match dates[..] {
            [birth, issue, expiry]
                if is_in_order([birth.numeral, issue.numeral, expiry.numeral]) =>
            {
                [birth, issue, expiry].map(Some)
            }
            _ => DATED.map(|numeral| self.numbered(numeral)),
        }
    }

    /// The lines of the surname and of the given names, which stand above the date of birth.
    pub fn names(&self, birth: &Line) -> Option<[Vec<Entry<'a>>; 2]> {
        let column = self.entries.iter().rev().copied().filter(|entry| {
            let at = birth.trace.locate(entry.line.trace.start);
            at.x.abs() < 3.5 && (-14.0..-0.9).contains(&at.y) && entry.text().len() > 1
        });
        let is_name = |entry: &Entry| {
            let size = entry.line.trace.height / birth.trace.height;
            (0.75..2.0).contains(&size) && !is_title(entry.line)
        };
        let column = column.filter(|entry| entry.line.trace.height > 0.7 * birth.trace.height);
        let mut column: Vec<_> = column.take_while(is_name).collect();
        column.reverse();
        let at = |numeral| {
            column
                .iter()
                .position(|entry| entry.numeral == Some(numeral))
        };
        let (first, second) = match (at("1"), at("2")) {
            (Some(first), Some(second)) if first < second => (first, second),
            (Some(first), None) if column.len() == first + 2 => (first, first + 1),
            (None, Some(1)) => (0, 1),
            (None, None) if column.len() == 2 => (0, 1),
            _ => return None,
        };
        // A name in another script is repeated in Latin letters, below it or after a slash.
        let (mut names, mut has_two_scripts) = ([Vec::new(), Vec::new()], false);
        for (row, &entry) in column.iter().enumerate().skip(first) {
            if entry.is_latin()? {
                names[usize::from(row >= second)].push(entry);
            } else {
                has_two_scripts = true;
            }
        }
        // On such a card a further line may be foreign too, in letters that all look Latin.
        (!has_two_scripts || names.iter().all(|name| name.len() == 1)).then_some(names)
    }

    /// Field 5 or, if that numeral is illegible, the only line below the birth that could be it.
    pub fn number(&self, birth: &Line) -> Option<Entry<'a>> {
        let below = || {
            self.entries
                .iter()
                .copied()
                .filter(|entry| birth.trace.locate(entry.line.trace.start).y > 0.9)
        };
        let is_serial = |entry: &Entry| {
            let is_dated = self
                .dates
                .iter()
                .any(|date| std::ptr::eq(date.line, entry.line));
            entry.line.digits() >= 5
                && !(is_dated || entry.line.has_date())
                && entry.line.trace.height > 0.75 * birth.trace.height
        };
        let is_no_other = |entry: &Entry| entry.numeral.is_none() || entry.may_be_misnumbered();
        only(below().filter(|entry| entry.numeral == Some("5") && is_serial(entry)))
            .or_else(|| only(below().filter(is_serial)).filter(is_no_other))
    }

    pub fn classes(&self) -> Option<Entry<'a>> {
        only(
            self.entries
                .iter()
                .copied()
                .filter(|entry| entry.numeral == Some("9")),
        )
        .filter(|entry| !self.runs_on(entry.line))
    }

    /// The line that follows this one in its row, if it has no numeral of its own.
    pub fn after(&self, line: &Line) -> Option<&'a Line<'a>> {
        let next = only(self.entries.iter().filter(|next| {
            let gap = line.trace.reversed().locate(next.line.trace.start);
            (-8.0..0.0).contains(&gap.x) && gap.y.abs() < 0.6
        }))?;
        next.numeral.is_none().then_some(next.line)
    }

    /// Whether a line without a numeral or a date is close under this one.
    pub fn runs_on(&self, line: &Line) -> bool {
        let mut loose = self
            .entries
            .iter()
            .filter(|next| next.numeral.is_none() && !next.line.has_date());
        loose.any(|next| {
            line.precedes(next.line)
                && line.trace.locate(next.line.trace.start).y < 1.9
                && next.line.trace.height > 0.8 * line.trace.height
        })
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
