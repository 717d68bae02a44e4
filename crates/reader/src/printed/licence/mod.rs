//! Reads the front of a driving licence of the European model.

mod fields;
mod search;

use time::Date;

use super::readings::Readings;
use super::transcriber::FOREIGN;
use super::view::{Line, View};
use super::{birth_place, dates, spelling};
use crate::geometry::Point;
use crate::network::Networks;
use crate::page::{self, Face, Outline, Places};
use crate::pyramid::Pyramid;
use crate::{Confidence, Crops, Document, Holder, Kind, Outcome, Source, Value};
use fields::{Dated, Entry, Fields};

/// No state gives a licence to anyone younger.
const YOUNGEST: i32 = 14;
/// The oldest cards run until their holder is 70 or so.
const LONGEST_TERM: i32 = 60;
/// Every card goes on this far to the left of its date of birth, and to the right, in heights.
const SURELY_ON_CARD: (f32, f32) = (12.0, 26.0);

pub fn read(networks: &Networks, pyramid: &Pyramid, today: Date) -> Outcome {
    let Some(view) = search::view(networks, pyramid) else {
        return Outcome::Nothing;
    };
    let lines = view.lines();
    let Some(fields) = Fields::new(&lines) else {
        return Outcome::Nothing;
    };
    let document = document(&view, &fields, today);
    document.map_or(Outcome::UnreadableLicence, |document| {
        Outcome::Recognized(Box::new(document))
    })
}

/// `None` unless both names, the date of birth and the number are sure.
fn document(view: &View, fields: &Fields, today: Date) -> Option<Document> {
    let [birth, issue, expiry] = fields.dates();
    let birth = birth?;
    let birth_date = date(birth, today.year() - YOUNGEST, |_| true)?;
    let [surname_lines, given_lines] = fields.names(birth.line)?;
    let (surname, given_names) = (name(&surname_lines)?, name(&given_lines)?);
    let number_entry = fields.number(birth.line)?;
    let number = number(number_entry)?;

    let could_drive = |date: Date| date.year() >= birth_date.value.year() + YOUNGEST;
    let issue_date = issue.and_then(|issue| {
        date(issue, today.year(), |date| {
            could_drive(date) && date <= today
        })
    });
    // Without the date of issue, a misread numeral could pass that off as the expiry.
    let follows_issue = |date| issue_date.is_some_and(|issue| issue.value < date);
    let expiry_date =
        expiry.and_then(|expiry| date(expiry, today.year() + LONGEST_TERM, follows_issue));
    let essentials = [
        surname.confidence,
        given_names.confidence,
        birth_date.confidence,
        number.confidence,
    ];
    let card = card(view, birth.line, surname_lines[0].line, number_entry.line);
    Some(Document {
        source: Source::Print,
        crops: Crops::default(),
        confidence: essentials.into_iter().min()?,
        kind: Value {
            value: Kind::DrivingLicence,
            confidence: Confidence::High,
        },
        issuer: None,
        number: Some(number),
        issue_date,
        expiry_date,
        issuing_office: None,
        optional_data: None,
        vehicle_classes: fields.classes().and_then(classes),
        holder: Holder {
            surname: Some(surname.clone()),
            given_names: Some(given_names.clone()),
            birth_date: Some(birth_date),
            birth_place: place(fields, birth.line),
            printed_surname: Some(surname),
            printed_given_names: Some(given_names),
            ..Holder::default()
        },
        places: card.map_or_else(Places::default, |card| {
            Places::on(card, Face::Front, view.networks, view.pyramid)
        }),
    })
}

fn date(dated: Dated, latest_year: i32, is_possible: impl Fn(Date) -> bool) -> Option<Value<Date>> {
    let dates = dated.line.readings().parse(|text| {
        let date = dates::find(text, latest_year).nth(dated.index)?.date;
        (date.year() <= latest_year && is_possible(date)).then_some(date)
    });
    dates.well_formed().very_sure()
}

fn name(entries: &[Entry]) -> Option<Value<String>> {
    let lines = entries.iter().map(|entry| {
        let names = entry.line.readings().parse(|text| {
            let text = entry.value(text);
            let is_bilingual = |(first, _): &(&str, _)| first.contains(FOREIGN);
            let latin = text
                .rsplit_once('/')
                .filter(is_bilingual)
                .map_or(text, |(_, last)| last.trim());
            let is_name = spelling::is_name(latin) && !latin.contains(|c: char| c.is_ascii_digit());
            is_name.then(|| spelling::localise(latin, None))
        });
        let names = names.well_formed();
        // In small print a comma is like the full stop after a title, and far rarer.
        let prior = |name: &String| if name.contains(", ") { 0.2 } else { 1.0 };
        names.weighed(prior, 1.0 - names.total())
    });
    let whole = lines.reduce(|first, next| first.followed_by(&next))?;
    let name = whole.sure_spelling()?;
    let is_clear = |entry: &Entry| entry.line.would_show_marks(&name.value);
    entries.iter().all(is_clear).then_some(name)
}

fn number(entry: Entry) -> Option<Value<String>> {
    let numbers = entry.line.readings().parse(|text| {
        let number = entry.value(text).trim_matches(['.', ' ']);
        let belongs = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || " -/".contains(c);
        // A short word before it is a misread numeral, or a caption.
        let first = number.split(' ').next()?;
        let is_whole = first.len() > 2 || (first.len() == 2 && first.parse::<u8>().is_ok());
        (is_whole && number.chars().all(belongs)).then(|| number.to_owned())
    });
    numbers.well_formed().very_sure()
}

/// With a slash between them, however the card parts them.
fn classes(entry: Entry) -> Option<Value<String>> {
    let lists = entry.line.readings().parse(|text| {
        let codes = entry.value(text).split(['/', '-', ',', ' ']);
        let codes: Vec<_> = codes.filter(|code| !code.is_empty()).collect();
        // A state's own classes are single letters.
        let is_class = |code: &&str| {
            let is_national = code.len() == 1 && code.bytes().all(|c| c.is_ascii_alphabetic());
            is_national
                || "AM A1 A2 B1 BE C1 C1E CE D1 D1E DE"
                    .split(' ')
                    .any(|class| class == *code)
        };
        codes.iter().all(is_class).then(|| codes.join("/"))
    });
    lists.sure()
}

/// What follows the date of birth, in its line or in the next one to the right.
fn place(fields: &Fields, birth: &Line) -> Option<Value<String>> {
    let rest_of_line = |text: &String| Some(dates::find(text, 2099).next()?.after.to_owned());
    let (line, readings): (_, Readings) = match rest_of_line(&birth.text) {
        Some(rest) if rest.contains(char::is_alphabetic) => {
            (birth, birth.readings().parse(rest_of_line))
        }
        _ => fields
            .after(birth)
            .map(|line| (line, line.readings().clone()))?,
    };
    birth_place::place(line, &readings, None).filter(|_| !fields.runs_on(line))
}

fn card(view: &View, birth: &Line, top: &Line, bottom: &Line) -> Option<Outline> {
    let (height, (before, after)) = (birth.trace.height, SURELY_ON_CARD);
    let top_left = Point::new(birth.trace.start.x - before * height, top.trace.start.y);
    let size = Point::new((before + after) * height, bottom.trace.start.y - top_left.y);
    let block = page::rectangle(top_left, size).map(|corner| view.plane.place(corner));
    // The block is about as wide as a barcode on the back would be.
    page::around_barcode(view.pyramid, block)
}
