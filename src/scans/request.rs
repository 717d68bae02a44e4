//! The body of `POST /v1/scans`, validated.

use scanonce_idempotency::json::Json;
use scanonce_idempotency::protocol::LONGEST_RETENTION;
use scanonce_reader::Mode;

use crate::error::ApiError;
use crate::fields::{self, Field};
use crate::uploads::UploadId;

pub const MAX_RETAIN_HOURS: u32 = (LONGEST_RETENTION.as_secs() / 3600) as u32;

pub struct ScanRequest<'a> {
    pub source: Source<'a>,
    pub reference: Option<&'a str>,
    pub options: Options<'a>,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// Still base64, as it was sent: only reading it or cutting its crops needs the bytes.
    Inline(&'a str),
    Upload(UploadId),
}

pub struct Options<'a> {
    pub retain_hours: Option<u32>,
    pub expect_country: Option<&'a str>,
    pub return_portrait: bool,
    pub mode: Mode,
}

impl<'a> ScanRequest<'a> {
    pub fn parse(body: &'a Json<'a>) -> Result<Self, ApiError> {
        let (mut image, mut upload, mut reference, mut top_retention) = (None, None, None, None);
        let mut options = Vec::new();
        for field in fields::of_body(body)? {
            match field.name {
                "image" => image = field.text("must be a base64 string", Some)?,
                "upload_id" => {
                    upload = field.text("must be an id from POST /v1/uploads", UploadId::parse)?
                }
                "reference" => reference = field.reference()?,
                "retain_hours" => top_retention = field.number(0..=MAX_RETAIN_HOURS)?,
                "options" => options = field.members()?,
                _ => {
                    return Err(field.unknown("image, upload_id, reference, retain_hours, options"));
                }
            }
        }
        let source = match (image, upload) {
            (Some(image), None) => Source::Inline(image),
            (None, Some(id)) => Source::Upload(id),
            (None, None) => {
                return Err(ApiError::invalid(
                    "/image",
                    "is required, unless there is an upload_id",
                ));
            }
            (Some(_), Some(_)) => {
                return Err(ApiError::invalid(
                    "/upload_id",
                    "is sent in place of /image, not with it",
                ));
            }
        };
        let mut options = Options::parse(options)?;
        if options
            .retain_hours
            .zip(top_retention)
            .is_some_and(|(inner, top)| inner != top)
        {
            let problem = "differs from /options/retain_hours; send one of them";
            return Err(ApiError::invalid("/retain_hours", problem));
        }
        options.retain_hours = options.retain_hours.or(top_retention);
        Ok(Self {
            source,
            reference,
            options,
        })
    }

    /// A token's holder is a stranger, who decides neither whose scan it is nor how long it is kept.
    pub fn under_token(self, reference: Option<&'a str>) -> Result<Self, ApiError> {
        let problem = "cannot be set with a client token";
        match (self.reference, self.options.retain_hours) {
            (Some(_), _) => Err(ApiError::invalid("/reference", problem)),
            (_, Some(_)) => Err(ApiError::invalid("/options/retain_hours", problem)),
            (None, None) => Ok(Self { reference, ..self }),
        }
    }
}

impl<'a> Options<'a> {
    fn parse(fields: Vec<Field<'a>>) -> Result<Self, ApiError> {
        let mut options = Self {
            retain_hours: None,
            expect_country: None,
            return_portrait: true,
            mode: Mode::Full,
        };
        for field in fields {
            match field.name {
                "retain_hours" => options.retain_hours = field.number(0..=MAX_RETAIN_HOURS)?,
                "expect_country" => {
                    let is_code = |text: &&str| {
                        text.len() == 3 && text.bytes().all(|c| c.is_ascii_uppercase())
                    };
                    let expected = "must be three upper-case letters, or null";
                    options.expect_country =
                        field.text(expected, |text| Some(text).filter(is_code))?;
                }
                "return_portrait" => options.return_portrait = field.flag()?,
                "mode" => {
                    options.mode = field.choice(&[("full", Mode::Full), ("zone", Mode::Zone)])?
                }
                "date_format" => field.choice(&[("iso", ())])?,
                _ => {
                    let known = "retain_hours, expect_country, return_portrait, mode, date_format";
                    return Err(field.unknown(known));
                }
            }
        }
        Ok(options)
    }
}
