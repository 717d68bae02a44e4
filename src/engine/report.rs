//! The built-in reader's outcome, in the shape of the API's result.

use scanonce_reader::{
    Address, Check, Confidence, Document, Fault, Height, Kind, Legibility, Outcome, Sex, State,
    Value,
};
use serde::Serialize;
use serde_json::json;
use time::Date;

use super::{Crops, Findings, Status, section};

/// What a scan by the built-in reader is made from.
#[derive(Serialize)]
pub struct Report {
    status: Status,
    confidence: &'static str,
    document: Option<DocumentSection>,
    holder: Option<HolderSection>,
    fields: Vec<Field>,
    mrz: MrzSection,
    quality: QualitySection,
}

#[derive(Serialize)]
struct DocumentSection {
    kind: &'static str,
    country: Option<String>,
    country_name: Option<&'static str>,
    issuing_state: Option<String>,
    type_name: String,
    type_confidence: &'static str,
    number: Option<String>,
    /// Always null: `number` is whole.
    series: Option<String>,
    issue_date: Option<String>,
    expiry_date: Option<String>,
    is_expired: Option<bool>,
    days_remaining: Option<i64>,
}

#[derive(Serialize)]
struct HolderSection {
    given_names: Option<String>,
    surname: Option<String>,
    full_name: Option<String>,
    birth_date: Option<String>,
    sex: Option<String>,
    nationality: Option<String>,
}

#[derive(Serialize)]
struct Field {
    id: String,
    name: &'static str,
    label: &'static str,
    category: &'static str,
    value: String,
    language: Option<&'static str>,
    confidence: &'static str,
}

#[derive(Serialize)]
struct MrzSection {
    status: &'static str,
    reason: Option<String>,
    lines: Vec<String>,
    text: Option<String>,
}

#[derive(Serialize)]
struct QualitySection {
    overall: &'static str,
}

impl Report {
    /// `today` decides whether the document has expired.
    pub fn new(outcome: &Outcome, today: Date) -> Self {
        let (status, reason) = match outcome {
            Outcome::Recognized(_) => (Status::Recognized, None),
            Outcome::Unreadable(zone) => (Status::Unreadable, Some(explain(zone.faults()))),
            Outcome::UnreadableLicence => (Status::Unreadable, None),
            Outcome::SeveralPeople => {
                let reason = "the file holds documents of different people; send one person's";
                (Status::Rejected, Some(reason.into()))
            }
            Outcome::Nothing => (Status::NoDocumentFound, None),
        };
        let (document, zone) = (outcome.document(), outcome.zone());
        let mrz = MrzSection {
            status: match (&reason, zone) {
                (Some(_), _) => "failed",
                (None, Some(_)) => "passed",
                (None, None) => "absent",
            },
            reason,
            lines: outcome.lines().to_vec(),
            text: zone.map(|zone| zone.lines.concat()),
        };
        let overall = zone.map_or("not_checked", |zone| match zone.legibility {
            Legibility::Good => "pass",
            Legibility::Fair => "warn",
            Legibility::Poor => "fail",
        });
        Self {
            status,
            confidence: document.map_or("low", |document| band(document.confidence)),
            document: document.map(|document| DocumentSection::new(document, today)),
            holder: document.map(HolderSection::new),
            fields: document.map_or_else(Vec::new, |document| fields(document, &mrz, today)),
            mrz,
            quality: QualitySection { overall },
        }
    }
}

impl From<Report> for Findings {
    fn from(report: Report) -> Self {
        Self {
            status: report.status,
            billed: matches!(report.status, Status::Recognized),
            confidence: section(&report.confidence),
            document: section(&report.document),
            holder: section(&report.holder),
            fields: section(&report.fields),
            mrz: section(&report.mrz),
            quality: section(&report.quality),
            authenticity: section(&json!({"overall": "not_checked", "checks": []})),
            crops: Crops::default(),
            places: None,
        }
    }
}

impl DocumentSection {
    fn new(document: &Document, today: Date) -> Self {
        let (kind, label) = match document.kind.value {
            Kind::Passport => ("passport", "Passport"),
            Kind::IdCard => ("id_card", "Identity Card"),
            Kind::ResidencePermit => ("residence_permit", "Residence Permit"),
            Kind::DrivingLicence => ("driving_licence", "Driving Licence"),
            Kind::Visa => ("visa", "Visa"),
            Kind::Other => ("other", "Document"),
        };
        let issuer = document.issuer.as_ref();
        let of_kind = document.kind.confidence;
        let days_remaining = days_remaining(document, today).map(|days| days.value);
        Self {
            kind,
            country: text(&document.issuer),
            country_name: issuer.and_then(|issuer| issuer.value.name()),
            issuing_state: text(&document.issuer),
            type_name: match issuer.map(|issuer| &issuer.value) {
                Some(state) => format!("{} - {label}", state.name().unwrap_or(state.code())),
                None => label.into(),
            },
            type_confidence: band(issuer.map_or(of_kind, |issuer| issuer.confidence.min(of_kind))),
            number: text(&document.number),
            series: None,
            issue_date: text(&document.issue_date),
            expiry_date: text(&document.expiry_date),
            is_expired: days_remaining.map(i64::is_negative),
            days_remaining,
        }
    }
}

impl HolderSection {
    fn new(Document { holder, .. }: &Document) -> Self {
        let (surname, given_names) = (text(&holder.surname), text(&holder.given_names));
        let both = surname.iter().chain(&given_names).cloned();
        Self {
            full_name: both.reduce(|surname, given| format!("{surname} {given}")),
            given_names,
            surname,
            birth_date: text(&holder.birth_date),
            sex: text(&holder.sex),
            nationality: text(&holder.nationality),
        }
    }
}

/// Each value that the document gives.
fn fields(document: &Document, mrz: &MrzSection, today: Date) -> Vec<Field> {
    let (holder, confidence) = (&document.holder, document.confidence);
    let zone = mrz.text.clone().map(|value| Value { value, confidence });
    let days = days_remaining(document, today);
    let address = |part: fn(&Address) -> &Option<String>| {
        let Value { value, confidence } = holder.address.as_ref()?;
        let (value, confidence) = (part(value).clone()?, *confidence);
        Some(Value { value, confidence })
    };
    #[rustfmt::skip]
    let fields = [
        field("identity", "surname", "Surname", &holder.surname),
        field("identity", "given_names", "Given names", &holder.given_names),
        field("identity", "printed_surname", "Surname as printed", &holder.printed_surname),
        field("identity", "printed_given_names", "Given names as printed", &holder.printed_given_names),
        field("identity", "birth_date", "Date of birth", &holder.birth_date),
        field("identity", "birth_place", "Place of birth", &holder.birth_place),
        field("identity", "sex", "Sex", &holder.sex),
        field("identity", "nationality", "Nationality", &holder.nationality),
        field("identity", "personal_number", "Personal number", &holder.personal_number),
        field("identity", "height", "Height", &holder.height),
        field("identity", "eyes_color", "Eye colour", &holder.eye_colour),
        field("address", "address", "Address", &holder.address),
        field("address", "address_street", "Street", &address(|all| &all.street)),
        field("address", "address_city", "City", &address(|all| &all.city)),
        field("address", "address_state", "State or province", &address(|all| &all.state)),
        field("address", "address_postal_code", "Postal code", &address(|all| &all.postal_code)),
        field("document", "document_number", "Document number", &document.number),
        field("document", "dl_class", "Vehicle classes", &document.vehicle_classes),
        field("document", "issuing_office", "Issuing office", &document.issuing_office),
        field("document", "optional_data", "Optional data", &document.optional_data),
        field("document", "mrz", "Machine-readable zone", &zone),
        field("dates", "issue_date", "Date of issue", &document.issue_date),
        field("dates", "expiry_date", "Date of expiry", &document.expiry_date),
        field("dates", "days_to_expire", "Days to expiry", &days),
    ];
    fields.into_iter().flatten().collect()
}

fn field(
    category: &'static str,
    name: &'static str,
    label: &'static str,
    read: &Option<Value<impl Spelt>>,
) -> Option<Field> {
    read.as_ref().map(|read| Field {
        id: format!("{name}@0"),
        name,
        label,
        category,
        value: read.value.spelt(),
        language: None,
        confidence: band(read.confidence),
    })
}

/// Negative once the document has expired.
fn days_remaining(document: &Document, today: Date) -> Option<Value<i64>> {
    document.expiry_date.map(|expiry| Value {
        value: (expiry.value - today).whole_days(),
        confidence: expiry.confidence,
    })
}

fn explain(faults: &[Fault]) -> String {
    let (mut checks, mut reasons) = (Vec::new(), Vec::new());
    for fault in faults {
        match fault {
            Fault::CheckDigit(Check::Number) => checks.push("document_number"),
            Fault::CheckDigit(Check::BirthDate) => checks.push("birth_date"),
            Fault::CheckDigit(Check::ExpiryDate) => checks.push("expiry_date"),
            Fault::CheckDigit(Check::PersonalNumber) => checks.push("personal_number"),
            Fault::CheckDigit(Check::Composite) => checks.push("composite"),
            Fault::Illegible => reasons.push("part of the zone is hidden, cut off or illegible"),
            Fault::NameDiffers => reasons.push("the page shows another name than the zone"),
            Fault::UnknownLayout => reasons.push("the zone is not in a layout that we know"),
        }
    }
    let failed = format!("check digit failed: {}", checks.join(", "));
    if !checks.is_empty() {
        reasons.insert(0, &failed);
    }
    reasons.join("; ")
}

fn band(confidence: Confidence) -> &'static str {
    match confidence {
        Confidence::High => "high",
        Confidence::Medium => "medium",
    }
}

fn text(read: &Option<Value<impl Spelt>>) -> Option<String> {
    read.as_ref().map(|read| read.value.spelt())
}

/// How the API writes a value.
trait Spelt {
    fn spelt(&self) -> String;
}

impl Spelt for String {
    fn spelt(&self) -> String {
        self.clone()
    }
}

impl Spelt for i64 {
    fn spelt(&self) -> String {
        self.to_string()
    }
}

impl Spelt for Date {
    fn spelt(&self) -> String {
        self.to_string()
    }
}

impl Spelt for State {
    fn spelt(&self) -> String {
        self.code().into()
    }
}

impl Spelt for Address {
    fn spelt(&self) -> String {
        let region = self.state.iter().chain(&self.postal_code).cloned();
        let region = region.reduce(|state, code| format!("{state} {code}"));
        let parts = [&self.street, &self.city, &region].into_iter().flatten();
        parts.cloned().collect::<Vec<_>>().join(", ")
    }
}

impl Spelt for Height {
    fn spelt(&self) -> String {
        match self {
            Self::Inches(inches) => format!("{inches} in"),
            Self::Centimetres(centimetres) => format!("{centimetres} cm"),
        }
    }
}

impl Spelt for Sex {
    fn spelt(&self) -> String {
        let letter = match self {
            Self::Female => "F",
            Self::Male => "M",
            Self::Unspecified => "X",
        };
        letter.into()
    }
}

#[cfg(test)]
mod tests;
