//! Picks out the place of birth: the value under its caption, or beside it.

use time::Date;

use super::captions::{Caption, Mention};
use super::dates;
use super::readings::Readings;
use super::spelling;
use super::transcriber::FOREIGN;
use super::view::Line;
use crate::{Confidence, Value};

pub fn find(lines: &[Line], birth: Option<Date>, state: Option<&str>) -> Option<Value<String>> {
    // Values are printed about as large as the dates are, and captions seldom.
    let dated = lines.iter().filter(|line| line.has_date());
    let size = dated.map(|line| line.trace.height).reduce(f32::min)?;
    let is_value = |line: &&Line| {
        let letters = line
            .text
            .split('/')
            .map(|part| spelling::skeleton(part).len());
        // The sex, such as `K/F`, often shares the row.
        let is_sex =
            line.text.len() < 8 && line.text.ends_with(['F', 'M']) && line.text.contains('/');
        (0.85..1.35).contains(&(line.trace.height / size))
            && !line.text.starts_with(|c: char| c.is_ascii_digit())
            && letters.max() >= Some(3)
            && !(is_sex || line.has_date() || line.is_caption())
    };
    let values: Vec<_> = lines.iter().filter(is_value).collect();

    let shows_birth = |line: &&Line| {
        birth.is_some_and(|birth| {
            dates::find(&line.text, birth.year()).any(|found| found.date == birth)
        })
    };
    let births: Vec<_> = lines.iter().filter(shows_birth).collect();

    let mut found = lines
        .iter()
        .filter_map(|caption| value_of(caption, lines, &values, &births));
    let first = in_latin(found.next()?, &values)?;
    // A caption of two lines leads to the place twice.
    if !found.all(|other| in_latin(other, &values).is_some_and(|other| std::ptr::eq(other, first)))
    {
        return None;
    }
    // Nothing tells a place's second line from a value whose caption was missed.
    let has_no_caption = |next: &Line| {
        !lines
            .iter()
            .any(|line| first.precedes(line) && line.precedes(next))
    };
    if values.iter().any(|next| {
        first.runs_on_into(next)
            && first.trace.locate(next.trace.start).y < 1.9
            && has_no_caption(next)
    }) {
        return None;
    }
    place(first, first.readings(), state)
}

/// The place in these readings of a line, if it is sure.
pub fn place(line: &Line, readings: &Readings, state: Option<&str>) -> Option<Value<String>> {
    let places = readings.parse(|text| {
        let text = text.trim_matches([' ', '.', ',', ':', '-', '/']);
        spelling::is_name(text).then(|| spelling::localise(text, state))
    });
    let place = places.well_formed().sure_spelling();
    // No zone checks its letters.
    place
        .filter(|place| place.confidence == Confidence::High && line.would_show_marks(&place.value))
}

/// The value that belongs to this line, if the line is the caption of a place of birth.
fn value_of<'a>(
    caption: &Line,
    lines: &[Line],
    values: &[&'a Line<'a>],
    births: &[&Line],
) -> Option<&'a Line<'a>> {
    let place = |line: &Line| caption.trace.locate(line.trace.start);
    // A caption of birth that comes after the date of birth is the place's, however it is read.
    let follows_date = !births.is_empty() && births.iter().all(|birth| place(birth).y < -0.9);
    let is_ours = |mention: &&Mention| match mention.caption {
        Caption::BirthPlace => true,
        Caption::Birth | Caption::BirthDate => follows_date,
        _ => false,
    };
    let ours = || caption.mentions().iter().filter(is_ours);
    let first = ours().next()?;
    // Several captions may have been read as one line.
    let length = caption.trace.length() / caption.trace.height;
    let ends = caption.mentions().iter().map(|mention| mention.span.end);
    let from = length
        * ends
            .filter(|&end| end <= first.span.start + 0.05)
            .fold(0.0, f32::max);
    let to = length * ours().map(|mention| mention.span.end).fold(0.0, f32::max);

    let is_another = |line: &&Line| {
        line.is_caption() && !line.mentions().iter().any(|mention| is_ours(&mention))
    };
    let others = || lines.iter().filter(is_another);
    let under = values.iter().copied().filter(|value| {
        let (at, end) = (place(value), caption.trace.locate(value.trace.end));
        // The caption's start, in the state's own language, may have been read as another line.
        let reaches_it = end.x > from + 3.0 && !others().any(|other| other.precedes(value));
        let is_cut_off = others().any(|other| caption.precedes(other) && other.precedes(value));
        (at.x > from - 3.0 || reaches_it) && at.x < to && (0.9..4.2).contains(&at.y) && !is_cut_off
    });
    let under: Vec<_> = under.collect();
    let beside = values.iter().copied().filter(|value| {
        let at = place(value);
        let has_own_caption = lines
            .iter()
            .any(|line| line.is_caption() && line.precedes(value));
        (length..length + 20.0).contains(&at.x) && at.y.abs() < 0.5 && !has_own_caption
    });
    match under[..] {
        [] => beside.min_by(|a, b| place(a).x.total_cmp(&place(b).x)),
        [top, next, ..] if place(next).y - place(top).y < 0.7 => None,
        [top, ..] => Some(top),
    }
}

/// A place in another script is repeated in Latin letters on the next line.
fn in_latin<'a>(line: &'a Line<'a>, values: &[&'a Line<'a>]) -> Option<&'a Line<'a>> {
    if line.text.contains(FOREIGN) {
        values.iter().copied().find(|next| line.runs_on_into(next))
    } else {
        Some(line)
    }
}
