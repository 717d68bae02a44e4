//! What a passport's page adds to its zone, and the fronts of European licences.

use fastrand::Rng;
use image::buffer::ConvertBuffer;
use image::{GrayImage, Rgb, RgbImage, imageops};
use scanonce_reader::{Confidence, Document, Fault, Kind, Mode, Outcome, Source, Value};

use crate::camera::{Camera, assert_frames};
use crate::page::{self, ANNA, Details};
use crate::places::{self, MM};
use crate::typeset::write;
use crate::{TODAY, faults};

/// The page of `ANNA`, who was born on 17 March 1985, and whose passport ends on 20 May 2031.
#[derive(Clone, Copy)]
struct Page<'a> {
    zone_name: &'a str,
    surname: &'a str,
    given_names: &'a str,
    place_caption: &'a str,
    issue: &'a str,
}

const PAGE: Page = Page {
    zone_name: "MUELLER<BERG<<RENEE",
    surname: "MÜLLER-BERG",
    given_names: "RENÉE",
    place_caption: "Place of birth/Lieu de naissance",
    issue: "21.05.2021",
};

impl Page<'_> {
    fn zone(self) -> Vec<String> {
        Details {
            name: self.zone_name,
            ..ANNA
        }
        .td3()
    }

    fn print(self) -> RgbImage {
        let mut paper = places::blank(&self.zone(), 125.0, 88.0, 12.0);
        let fields = [
            ("Surname/Nom", self.surname),
            ("Given names/Prénoms", self.given_names),
            ("Date of birth/Date de naissance", "17.03.1985"),
            (self.place_caption, "ŠIBENIK"),
            ("Date of issue/Date de délivrance", self.issue),
            ("Date of expiry/Date d'expiration", "20.05.2031"),
        ];
        for (row, (caption, value)) in fields.into_iter().enumerate() {
            let y = 16.0 + 8.0 * row as f32;
            write(&mut paper, [42.0, y], 1.3, caption);
            write(&mut paper, [42.0, y + 3.2], 2.2, value);
        }
        paper
    }

    fn document(self) -> Document {
        recognized(&self.print())
    }
}

fn read_in(mode: Mode, image: &RgbImage) -> Outcome {
    let grey: GrayImage = image.convert();
    scanonce_reader::read_in(mode, &page::jpeg(&grey, 90), None, TODAY).unwrap()
}

#[track_caller]
fn recognized(image: &RgbImage) -> Document {
    match read_in(Mode::Full, image) {
        Outcome::Recognized(document) => *document,
        other => panic!("{other:?}"),
    }
}

fn text(read: &Option<Value<impl ToString>>) -> String {
    read.as_ref()
        .map_or_else(String::new, |read| read.value.to_string())
}

fn additions(document: &Document) -> [String; 4] {
    let holder = &document.holder;
    [
        text(&holder.printed_surname),
        text(&holder.printed_given_names),
        text(&holder.birth_place),
        text(&document.issue_date),
    ]
}

#[test]
fn a_photographed_page_gives_true_spellings_the_place_of_birth_and_the_date_of_issue() {
    let (mut rng, paper) = (Rng::with_seed(1), PAGE.print());
    let camera = Camera::aim(&mut rng, &paper, [1400, 1400], 1000.0);
    let document = recognized(&camera.shoot(&mut rng, &paper));
    assert_eq!(
        additions(&document),
        ["MÜLLER-BERG", "RENÉE", "ŠIBENIK", "2021-05-21"]
    );
    assert_eq!(text(&document.holder.surname), "MUELLER BERG");
}

#[test]
fn zone_mode_reads_no_print() {
    let outcome = read_in(Mode::Zone, &PAGE.print());
    assert_eq!(additions(outcome.document().unwrap()), [""; 4]);
    assert_eq!(read_in(Mode::Zone, &licence(&LICENCE)), Outcome::Nothing);
}

#[test]
fn a_date_is_the_date_of_issue_only_if_it_fits_the_validity() {
    for (issue, expected) in [
        ("20 MAJ/MAY 26", "2026-05-20"),
        ("2023-11-02", "2023-11-02"),
        ("02.11.2009", ""),
        ("20.05.2029", ""),
        ("17.03.1985", ""),
    ] {
        assert_eq!(
            text(&Page { issue, ..PAGE }.document().issue_date),
            expected,
            "{issue}"
        );
    }
}

#[test]
fn a_place_under_another_caption_is_no_place_of_birth() {
    for place_caption in ["Place of issue", "Place of origin/Lieu d'origine"] {
        assert_eq!(
            Page {
                place_caption,
                ..PAGE
            }
            .document()
            .holder
            .birth_place,
            None
        );
    }
}

#[test]
fn a_page_that_clearly_shows_another_name_fails_its_zone() {
    for (zone_name, surname) in [("HANSEN<<RENEE", "HANSON"), ("HANSEN<<RENEE", "BERGSTROM")] {
        let page = Page {
            zone_name,
            surname,
            ..PAGE
        };
        let outcome = read_in(Mode::Full, &page.print());
        assert_eq!(faults(&outcome), [Fault::NameDiffers], "{surname}");
        assert_eq!(outcome.lines(), page.zone());
    }
}

#[test]
fn a_name_that_is_partly_hidden_or_longer_than_the_zones_fails_nothing_and_is_not_given() {
    for surname in ["HANSE", "HANSEN GEB. BERG"] {
        let document = Page {
            zone_name: "HANSEN<<RENEE",
            surname,
            ..PAGE
        }
        .document();
        assert_eq!(document.holder.printed_surname, None, "{surname}");
    }
}

#[test]
fn a_page_that_agrees_raises_the_confidence_in_a_name() {
    let page = |zone_name| {
        Page {
            zone_name,
            surname: "HANSEN",
            ..PAGE
        }
        .print()
        .convert()
    };
    let (right, wrong): (GrayImage, _) = (page("HANSEN<<RENEE"), page("HANSFN<<RENEE"));
    let confidence = |mode, image: &RgbImage| {
        Some(
            read_in(mode, image)
                .document()?
                .holder
                .surname
                .as_ref()?
                .confidence,
        )
    };
    let mut worn = (20..45).map(|share| page::blend(&right, &wrong, share as f32 / 50.0).convert());
    let doubtful = worn.find(|image| confidence(Mode::Zone, image) == Some(Confidence::Medium));
    assert_eq!(
        confidence(Mode::Full, &doubtful.unwrap()),
        Some(Confidence::High)
    );
}

/// The zone stays sharp, as when the camera has focused on the foot of the page.
fn blurred_above_zone(mut paper: RgbImage, sigma: f32) -> RgbImage {
    let print = imageops::crop_imm(&paper, 0, 0, paper.width(), (62.0 * MM) as u32);
    let blurred = imageops::blur(&print.to_image(), sigma);
    imageops::replace(&mut paper, &blurred, 0, 0);
    paper
}

#[test]
fn a_name_whose_accent_has_blurred_away_is_left_out_though_its_letters_are_legible() {
    let page = Page {
        zone_name: "HANSEN<<RENEE",
        surname: "HANSEN",
        ..PAGE
    };
    let paper = blurred_above_zone(page.print(), 3.2);
    assert_eq!(additions(&recognized(&paper)), ["", "", "", "2021-05-21"]);
}

#[test]
fn a_blurred_name_is_left_out_rather_than_given_without_its_marks() {
    let sharp = Page {
        zone_name: "MULLER<BERG<<RENEE",
        ..PAGE
    }
    .print();
    let mut left_out = 0;
    for tenths in (8..30).step_by(2) {
        let paper = blurred_above_zone(sharp.clone(), tenths as f32 / 10.0);
        let [surname, given_names, place, _] = additions(&recognized(&paper));
        for (given, right) in [
            (surname, "MÜLLER-BERG"),
            (given_names, "RENÉE"),
            (place, "ŠIBENIK"),
        ] {
            assert!(given.is_empty() || given == right, "{given} at {tenths}");
            left_out += usize::from(given.is_empty());
        }
    }
    assert!((1..30).contains(&left_out), "{left_out}");
}

const LICENCE: [&str; 7] = [
    "1. Dupont-Berg",
    "2. Renée Anna",
    "3. 17.03.1985 Hamburg",
    "4a. 21.05.2021",
    "4b. 20.05.2036",
    "5. K47203RM852",
    "9. AM/B/BE",
];

fn card(title: &str, rows: &[&str]) -> RgbImage {
    let mut card =
        RgbImage::from_pixel((85.6 * MM) as u32, (54.0 * MM) as u32, Rgb([240, 215, 220]));
    places::draw_head(&mut card, [13.0, 30.0, 17.0]);
    write(&mut card, [27.0, 5.0], 2.8, title);
    for (row, text) in rows.iter().enumerate().filter(|(_, text)| !text.is_empty()) {
        write(&mut card, [27.0, 13.0 + 4.6 * row as f32], 1.9, text);
    }
    card
}

fn licence(rows: &[&str]) -> RgbImage {
    card("FÜHRERSCHEIN", rows)
}

#[test]
fn a_licence_is_read_by_its_numbered_fields_at_any_angle() {
    let (mut rng, card) = (Rng::with_seed(2), licence(&LICENCE));
    for _ in 0..3 {
        let camera = Camera::aim(&mut rng, &card, [1200, 1200], 800.0);
        let document = recognized(&camera.shoot(&mut rng, &card));
        assert_eq!(
            (document.kind.value, &document.source),
            (Kind::DrivingLicence, &Source::Print)
        );
        let holder = &document.holder;
        let essentials = [
            text(&holder.surname),
            text(&holder.given_names),
            text(&holder.birth_date),
            text(&document.number),
        ];
        assert_eq!(
            essentials,
            ["Dupont-Berg", "Renée Anna", "1985-03-17", "K47203RM852"]
        );
        assert_eq!(
            [text(&document.issue_date), text(&document.expiry_date)],
            ["2021-05-21", "2036-05-20"]
        );
    }
}

#[test]
fn a_scanned_licence_gives_its_place_classes_and_crops() {
    let card = licence(&LICENCE);
    let document = recognized(&card);
    assert_eq!(text(&document.holder.birth_place), "Hamburg");
    assert_eq!(text(&document.vehicle_classes), "AM/B/BE");
    assert_frames(document.places.page.unwrap().corners, &card, 0.03);
    assert!(document.places.portrait.is_some());
}

#[test]
fn a_licence_without_a_name_its_date_of_birth_or_its_number_is_unreadable() {
    for hidden in [0, 1, 2, 5] {
        let mut rows = LICENCE;
        rows[hidden] = "";
        assert_eq!(
            read_in(Mode::Full, &licence(&rows)),
            Outcome::UnreadableLicence,
            "{hidden}"
        );
    }
}

#[test]
fn a_licences_number_may_have_a_misread_numeral_but_is_never_another_field() {
    let read = |row| {
        let mut rows = LICENCE;
        rows[5] = row;
        let outcome = read_in(Mode::Full, &licence(&rows));
        outcome.document().map(|document| text(&document.number))
    };
    assert_eq!(read("3. 47203852").as_deref(), Some("47203852"));
    for row in ["4d. 47203852", "1 2345678", "3. 12 RUE HUGO 75001"] {
        assert_eq!(read(row), None, "{row}");
    }
}

#[test]
fn a_licences_name_of_two_lines_is_given_whole() {
    let rows = [&LICENCE[..1], &["2. SARAH", "    MARIE"], &LICENCE[2..]].concat();
    assert_eq!(
        text(&recognized(&licence(&rows)).holder.given_names),
        "SARAH MARIE"
    );
}

#[test]
fn other_cards_with_names_and_dates_are_no_licence() {
    let member = [
        "Berg",
        "Anna",
        "17.03.1985",
        "21.05.2021",
        "20.05.2036",
        "4720385",
    ];
    let american = [
        "1 BERG",
        "2 ANNA",
        "3 DOB 03/04/1985",
        "4a ISS 05/06/2021",
        "4b EXP 03/04/2029",
        "5 DD 4720385",
    ];
    for (title, rows) in [("LIBRARY CARD", member), ("DRIVER LICENSE", american)] {
        assert_eq!(
            read_in(Mode::Full, &card(title, &rows)),
            Outcome::Nothing,
            "{title}"
        );
    }
}

#[test]
fn a_passport_is_preferred_to_its_holders_licence_however_that_spells_the_name() {
    let passport = scanonce_reader::parse(&PAGE.zone(), TODAY);
    let beside =
        |rows: &[&str]| Outcome::choose([read_in(Mode::Full, &licence(rows)), passport.clone()]);
    assert_eq!(beside(&LICENCE), passport);
    let mut anothers = LICENCE;
    anothers[2] = "3. 08.12.1979 Hamburg";
    assert_eq!(beside(&anothers), Outcome::SeveralPeople);
}

#[test]
fn an_image_too_small_or_too_thin_for_a_licence_holds_nothing() {
    for (width, height) in [(1, 1), (8, 8), (12, 12), (40, 40), (13, 4000)] {
        let image = RgbImage::from_pixel(width, height, Rgb([200; 3]));
        assert_eq!(read_in(Mode::Full, &image), Outcome::Nothing);
    }
}
