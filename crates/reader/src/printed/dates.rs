//! Dates as documents print them.

use time::{Date, Month};

use super::spelling::skeleton;

/// How each month's name starts in English, French, Spanish, Portuguese, Italian, German
/// and Dutch. ICAO has other languages followed by one of the first three.
const MONTHS: [&[&str]; 12] = [
    &["JAN", "ENE", "GEN"],
    &["FEB", "FEV"],
    &["MAR", "MRZ", "MAA", "MRT"],
    &["APR", "AVR", "ABR"],
    &["MAY", "MAI", "MAG", "MEI"],
    &["JUN", "JUIN", "GIU"],
    &["JUL", "JUIL", "LUG"],
    &["AUG", "AOU", "AGO"],
    &["SEP", "SET"],
    &["OCT", "OKT", "OUT", "OTT"],
    &["NOV"],
    &["DEC", "DIC", "DEZ"],
];

/// A date in a line of text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found<'a> {
    pub before: &'a str,
    pub date: Date,
    pub after: &'a str,
}

/// The dates in `text`: day first, unless a year of four digits is. A year of two digits is
/// the last such up to `latest_year`.
pub fn find(text: &str, latest_year: i32) -> impl Iterator<Item = Found<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let numbers = rest.char_indices().filter(|&(at, symbol)| {
            symbol.is_ascii_digit() && !rest[..at].ends_with(|c: char| c.is_ascii_digit())
        });
        let found = numbers.into_iter().find_map(|(at, _)| {
            let (date, after) = parse(&rest[at..], latest_year)?;
            let before = &rest[..at];
            Some(Found {
                before,
                date,
                after,
            })
        })?;
        rest = found.after;
        Some(found)
    })
}

/// The date that `text` starts with, and what follows it.
fn parse(text: &str, latest_year: i32) -> Option<(Date, &str)> {
    let is_digit = |symbol: char| symbol.is_ascii_digit();
    let (first, rest) = split(text, is_digit);
    let (between, rest) = split(rest, |symbol| !is_digit(symbol));
    let (month, rest) = if between.contains(char::is_alphabetic) {
        (named_month(between)?, rest)
    } else {
        let (month, rest) = split(rest, is_digit);
        let (again, rest) = split(rest, |symbol| !symbol.is_alphanumeric());
        // One digit before a date is the number of its field.
        let is_date = first.len() > 1 && month.len() == 2 && between.len().max(again.len()) <= 3;
        (month.parse().ok().filter(|_| is_date)?, rest)
    };
    let (last, rest) = split(rest, is_digit);
    let (day, year) = match (first.len(), last.len()) {
        (4, 2) => (last, first.parse().ok()?),
        (1 | 2, 4) => (first, last.parse().ok()?),
        (1 | 2, 2) => {
            let year: i32 = last.parse().ok()?;
            (first, latest_year - (latest_year - year).rem_euclid(100))
        }
        _ => return None,
    };
    let date = Date::from_calendar_date(year, Month::try_from(month).ok()?, day.parse().ok()?);
    Some((date.ok().filter(|_| (1900..2100).contains(&year))?, rest))
}

fn split(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|symbol| !belongs(symbol)).unwrap_or(text.len()))
}

/// Of one name or several, such as `LIP/JUL`. Those that are known must agree.
fn named_month(names: &str) -> Option<u8> {
    let names = names.split(['/', ' ', '-', '.']).map(skeleton);
    let mut months = names.filter_map(|name| {
        let is_its = |starts: &&[&str]| starts.iter().any(|start| name.starts_with(start));
        MONTHS.iter().position(is_its)
    });
    let month = months.next()?;
    months
        .all(|other| other == month)
        .then_some(month as u8 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dates(text: &str) -> Vec<String> {
        find(text, 2027)
            .map(|found| found.date.to_string())
            .collect()
    }

    #[test]
    fn dates_are_found_in_every_usual_form() {
        for (text, date) in [
            ("22.02.2008", "2008-02-22"),
            ("26 09 2022", "2022-09-26"),
            ("01 02 12", "2012-02-01"),
            ("2004-12-31", "2004-12-31"),
            ("17 Mar 18", "2018-03-17"),
            ("13 LIP/JUL 2006", "2006-07-13"),
            ("1 ABR/AVR/APR 21", "2021-04-01"),
            ("12 AUGUST/AOÛT 74", "1974-08-12"),
            ("3. 11.03.76 LEEDS", "1976-03-11"),
            ("4a.19.01.2013", "2013-01-19"),
        ] {
            assert_eq!(dates(text), [date], "{text}");
        }
        assert_eq!(dates("4a 01.10.2006 4b 01.10.2016").len(), 2);
    }

    #[test]
    fn what_is_not_plainly_a_date_is_none() {
        for text in [
            "31.02.2008",
            "12 MAR/MAY 2020",
            "13 LIP 2006",
            "311266-9539",
            "01.02.201",
        ] {
            assert_eq!(dates(text), [""; 0], "{text}");
        }
    }
}
