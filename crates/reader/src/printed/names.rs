//! Compares the names on a page with its zone's.

use super::captions::{self, Caption};
use super::readings::Readings;
use super::spelling::{self, closest_part, skeleton, transliterates};
use super::transcriber::FOREIGN;
use super::view::Line;
use crate::{Confidence, Holder, Value};

/// A line less likely than this to spell the zone's name does not.
const CONCEIVABLE: f32 = 0.0001;
/// The zone tips the balance only for a line at least this likely to spell its name anyway.
const PLAUSIBLE: f32 = 0.2;
/// The weight that is left to the readings of such a line that do not spell it.
const AGAINST_ZONE: f32 = 0.005;
/// Print with smaller capitals, in the image's pixels, is never clear enough to overrule a zone.
const CLEAR_PRINT: f32 = 8.0;
/// Greek or Cyrillic has a capital like each of these.
const LOOK_ALIKES: &str = "ABCEHIJKMNOPTXYZ";

/// What a page says of one of its zone's names.
#[derive(Default)]
pub struct Name {
    /// With its accents, hyphens and case.
    pub spelling: Option<Value<String>>,
    /// The page alone would have given the same letters.
    pub is_confirmed: bool,
    /// The page clearly shows another name.
    pub is_contradicted: bool,
}

/// The surname and the given names.
pub fn check(
    lines: &[Line],
    holder: &Holder,
    state: Option<&str>,
    may_contradict: bool,
) -> [Name; 2] {
    let names = [&holder.surname, &holder.given_names];
    let names = names.map(|name| name.as_ref().map_or("", |name| &name.value));
    [
        (names[0], Caption::Surname),
        (names[1], Caption::GivenNames),
    ]
    .map(|(zone, caption)| {
        if zone.is_empty() {
            return Name::default();
        }
        let similar = similar(lines, zone);
        let spellings = similar
            .iter()
            .map(|(line, texts)| (*line, texts.parse(|text| spelling_in(text, zone))));
        let spellings: Vec<_> = spellings
            .filter(|(_, names)| names.total() > PLAUSIBLE)
            .collect();
        Name {
            spelling: true_spelling(&spellings).map(|name| Value {
                value: spelling::localise(&name.value, state),
                ..name
            }),
            is_confirmed: spellings.iter().any(|(_, names)| names.total() > 0.9),
            is_contradicted: may_contradict
                && spellings.is_empty()
                && !is_anywhere(lines, &similar, zone)
                && shows_another(lines, zone, caption, names),
        }
    })
}

/// A line, and what it may say, alone or run on into the next.
type Candidate<'a> = (&'a Line<'a>, Readings);

/// Those that look like the name at a glance.
fn similar<'a>(lines: &'a [Line<'a>], zone: &str) -> Vec<Candidate<'a>> {
    let name = skeleton(zone);
    let is_similar = |text: &str| {
        let letters = skeleton(text);
        let fits = letters.len() <= name.len() + 3 || text.contains(['/', ',']);
        fits && closest_part(&letters, &name).0 <= name.len().div_ceil(3)
    };
    let mut similar = Vec::new();
    for line in lines {
        if is_similar(&line.text) {
            similar.push((line, line.readings().clone()));
        }
        for next in lines
            .iter()
            .filter(|next| zone.contains(' ') && line.runs_on_into(next))
        {
            if is_similar(&format!("{}{}", line.text, next.text)) {
                similar.push((line, line.readings().followed_by(next.readings())));
            }
        }
    }
    similar
}

/// A line may also hold the name in another script, or the other name.
fn spelling_in(text: &str, zone: &str) -> Option<String> {
    let parts = std::iter::once(text).chain(text.split(['/', ',']));
    let mut names = parts.map(|part| part.trim_matches(|symbol: char| !symbol.is_alphabetic()));
    names
        .find(|name| transliterates(name, zone))
        .map(str::to_owned)
}

/// A page may print a name twice, the second time as its zone has it.
fn true_spelling(candidates: &[Candidate]) -> Option<Value<String>> {
    let is_accented =
        |(_, names): &&Candidate| names.likeliest().is_some_and(|name| !name.is_ascii());
    let (line, names) = candidates.iter().find(is_accented).or(candidates.first())?;
    let names = names.weighed(|_| 1.0, AGAINST_ZONE * (1.0 - names.total()));
    names
        .sure_spelling()
        .filter(|name| line.would_show_marks(&name.value))
}

/// Even within a line, or in a reading that is not the likeliest.
fn is_anywhere(lines: &[Line], similar: &[Candidate], zone: &str) -> bool {
    let holds = |text: &String| has_words(text, zone);
    lines.iter().any(|line| holds(&line.text))
        || similar
            .iter()
            .any(|(_, texts)| texts.chance(holds) > CONCEIVABLE)
}

/// Whether some run of the words in `text` spells `zone`, however either is spaced.
fn has_words(text: &str, zone: &str) -> bool {
    let words: Vec<_> = text.split(|symbol: char| !symbol.is_alphabetic()).collect();
    let letters = zone.replace(' ', "");
    let mut runs = (1..=words.len()).flat_map(|count| words.windows(count));
    runs.any(|run| transliterates(&run.concat(), &letters))
}

/// A clear line that is a letter or two off the zone's name, or stands under its caption.
fn shows_another(lines: &[Line], zone: &str, caption: Caption, both: [&str; 2]) -> bool {
    let name = skeleton(zone);
    let has_other_script = lines.iter().any(|line| line.text.contains(FOREIGN));
    let is_near = |line: &Line| {
        let letters = skeleton(&line.text);
        let edits = closest_part(&letters, &name)
            .0
            .max(closest_part(&name, &letters).0);
        edits <= (name.len() / 4).min(2)
    };
    let is_captioned = |line: &Line| {
        lines.iter().any(|above| {
            let place = above.trace.locate(line.trace.start);
            let is_its = || {
                let mentions = above.mentions();
                !mentions.is_empty() && mentions.iter().all(|mention| mention.caption == caption)
            };
            place.x.abs() < 3.0 && (1.0..3.0).contains(&place.y) && is_its()
        })
    };
    // The name may be elsewhere on the page, misread or in two parts.
    let rivals = lines
        .iter()
        .filter(|line| closest_part(&skeleton(&line.text), &name).0 <= name.len() / 3);
    let line = match rivals.collect::<Vec<_>>()[..] {
        [line] => Some(line).filter(|line| is_near(line)),
        [] => lines.iter().find(|line| is_captioned(line)),
        _ => None,
    };
    let Some(line) = line.filter(|line| line.resolution() >= CLEAR_PRINT) else {
        return false;
    };
    line.readings()
        .sure()
        .is_some_and(|Value { value, confidence }| {
            let letters = skeleton(&value);
            let mut rest = name.chars();
            let may_be_partly_hidden = letters.chars().all(|letter| rest.any(|own| own == letter));
            let may_be_foreign =
                has_other_script && letters.chars().all(|c| LOOK_ALIKES.contains(c));
            let is_the_other = both
                .iter()
                .any(|other| has_words(&value, other) && !other.is_empty());
            // States transliterate accented letters in more ways than ICAO lists.
            confidence == Confidence::High
                && value.is_ascii()
                && spelling::is_name(&value)
                && captions::mentions(&value).is_empty()
                && !(may_be_partly_hidden || may_be_foreign || is_the_other)
        })
}
