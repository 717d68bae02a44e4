//! Measures the built-in reader on folders of images, and optionally its peers beside it.
//!
//!     cargo bench --bench reader -- [--peers PYTHON] [--crops OUT] FOLDER...
//!
//! Each folder has a `truth.jsonl` with one `{"file": NAME, "lines": [...]}` for each image;
//! no lines means no zone. In a folder of licences, each has the keys of [`LICENCE`] in place of
//! `lines`. `PYTHON` must have the packages that `reader_peers.py` names. With `--crops`, each
//! image is also read in full mode, and its crops are saved in `OUT` to be looked at.

#[path = "../tests/reader/values.rs"]
mod values;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use scanonce_reader::{Document, Mode, Source};
use serde::{Deserialize, Serialize};
use time::{Date, UtcDateTime};
use values::values;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The Lambda binary's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const READ_ONE: &str = "--read-one";
/// The values by which a licence is judged. They stand in for a zone's lines.
const LICENCE: [&str; 5] = [
    "surname",
    "given_names",
    "number",
    "birth_date",
    "expiry_date",
];

struct Truth {
    file: String,
    lines: Vec<String>,
    is_licence: bool,
}

impl Truth {
    fn new(record: serde_json::Value) -> Result<Self> {
        let text = |key| record[key].as_str().unwrap_or_default().to_owned();
        // A date with no day is to be left out.
        let value = |key: &'static str| {
            Some(text(key)).filter(|own| !key.ends_with("date") || own.len() == 10)
        };
        let is_licence = record.get("lines").is_none();
        let lines = if is_licence {
            LICENCE.map(|key| value(key).unwrap_or_default()).into()
        } else {
            Option::deserialize(&record["lines"])?.unwrap_or_default()
        };
        Ok(Self {
            file: text("file"),
            lines,
            is_licence,
        })
    }

    fn lines(&self) -> &[String] {
        &self.lines
    }
}

/// What one reader made of one image.
#[derive(Serialize, Deserialize)]
struct Outcome {
    reader: String,
    lines: Vec<String>,
    cpu_ms: f64,
    /// Peers give only lines, so theirs pass if their check digits do.
    passed: Option<bool>,
    peak_mb: Option<f64>,
    #[serde(default)]
    fields: Vec<Field>,
}

#[derive(Serialize, Deserialize)]
struct Field {
    name: String,
    value: String,
    confidence: String,
}

fn main() -> Result<()> {
    scanonce_reader::host_decoder();
    let mut arguments = env::args().skip(1).filter(|argument| argument != "--bench");
    let (mut python, mut crops, mut folders) = (None, None, Vec::new());
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            READ_ONE => {
                return read_one(&arguments.next().ok_or("no image named")?, arguments.next());
            }
            "--crops" => crops = Some(arguments.next().ok_or("--crops needs a folder")?),
            "--peers" => python = Some(arguments.next().ok_or("--peers needs a Python")?),
            _ => folders.push(PathBuf::from(argument)),
        }
    }
    if folders.is_empty() {
        eprintln!("usage: cargo bench --bench reader -- [--peers PYTHON] [--crops OUT] FOLDER...");
    }
    folders
        .iter()
        .try_for_each(|folder| measure(folder, python.as_deref(), crops.as_deref()))
}

fn today() -> Date {
    UtcDateTime::now().date()
}

/// Each image gets a process of its own, so its time includes starting up and loading the
/// weights, and its peak memory is its own.
fn read_one(path: &str, crops: Option<String>) -> Result<()> {
    let (reader, mode) = match crops {
        Some(_) => ("scanonce, full", Mode::Full),
        None => ("scanonce", Mode::Zone),
    };
    let report = scanonce_reader::read_in(mode, &fs::read(path)?, None, today());
    let usage = getrusage(UsageWho::RUSAGE_SELF)?;
    let report = report
        .inspect_err(|error| eprintln!("{path}: {error}"))
        .unwrap_or(scanonce_reader::Outcome::Nothing);
    let field = |(name, value, confidence): (&str, _, _)| Field {
        name: name.into(),
        value,
        confidence: format!("{confidence:?}"),
    };
    let rss_unit = if cfg!(target_os = "macos") {
        1.0
    } else {
        1024.0
    };
    let outcome = Outcome {
        reader: reader.into(),
        cpu_ms: (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e3,
        passed: Some(report.document().is_some()),
        peak_mb: Some(usage.max_rss() as f64 * rss_unit / 1e6),
        fields: values(&report).into_iter().map(field).collect(),
        lines: match report.document() {
            Some(licence) if licence.source == Source::Barcode => licence_values(licence),
            _ => report.lines().to_vec(),
        },
    };
    if let Some((folder, document)) = crops.zip(report.document()) {
        let name = Path::new(path).file_name().ok_or("no image named")?;
        let crops = &document.crops;
        for (ending, jpeg) in [("page.jpg", &crops.page), ("portrait.jpg", &crops.portrait)] {
            if let Some(jpeg) = jpeg {
                fs::create_dir_all(&folder)?;
                fs::write(Path::new(&folder).join(name).with_extension(ending), jpeg)?;
            }
        }
    }
    println!("{}", serde_json::to_string(&outcome)?);
    Ok(())
}

fn licence_values(licence: &Document) -> Vec<String> {
    let holder = &licence.holder;
    let texts = [&holder.surname, &holder.given_names, &licence.number];
    let texts = texts.map(|text| text.clone().map(|text| text.value));
    let dates = [holder.birth_date, licence.expiry_date];
    let dates = dates.map(|date| date.map(|date| date.value.to_string()));
    texts
        .into_iter()
        .chain(dates)
        .map(Option::unwrap_or_default)
        .collect()
}

fn json_lines<T: serde::de::DeserializeOwned>(text: &[u8]) -> Result<Vec<T>> {
    Ok(serde_json::Deserializer::from_slice(text)
        .into_iter()
        .collect::<serde_json::Result<_>>()?)
}

fn outcomes_of(command: &mut Command) -> Result<Vec<Outcome>> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("{:?} ended with {}", command.get_program(), output.status).into());
    }
    json_lines(&output.stdout)
}

fn measure(folder: &Path, python: Option<&str>, crops: Option<&str>) -> Result<()> {
    let index = folder.join("truth.jsonl");
    let text = fs::read(&index).map_err(|error| format!("{}: {error}", index.display()))?;
    let truths = json_lines(&text)?.into_iter().map(Truth::new);
    let truths = truths.collect::<Result<Vec<_>>>()?;
    if truths.is_empty() {
        return Err(format!("{} lists no image", index.display()).into());
    }
    let paths = || truths.iter().map(|truth| folder.join(&truth.file));

    let are_licences = truths[0].is_licence;

    // The two modes take turns, so that a change in the machine's load falls on both.
    let (mut outcomes, mut in_full) = (Vec::new(), Vec::new());
    for path in paths() {
        let mut command = Command::new(env::current_exe()?);
        outcomes.extend(outcomes_of(command.arg(READ_ONE).arg(path))?);
        if let Some(folder) = crops {
            in_full.extend(outcomes_of(command.arg(folder))?);
        }
    }
    outcomes.extend(in_full);
    if let Some(python) = python {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/reader_peers.py");
        let mut command = Command::new(python);
        command
            .arg(script)
            .args(are_licences.then_some("--licences"));
        outcomes.extend(outcomes_of(command.args(paths()))?);
    }

    println!("\n## {}\n", folder.display());
    println!(
        "| Reader | Exact | Passed | Of those, wrong | Invented | Median ms | 95% | Peak MB |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for reader in outcomes.chunks(truths.len()) {
        print_row(&truths, reader);
    }
    if !are_licences {
        print_confidence(&truths, &outcomes);
    }
    let misses = truths
        .iter()
        .zip(&outcomes)
        .filter(|(truth, ours)| truth.lines() != ours.lines);
    let names: Vec<_> = misses.map(|(truth, _)| truth.file.as_str()).collect();
    println!(
        "\nMissed {}: {}",
        names.len(),
        names[..names.len().min(20)].join(" ")
    );
    Ok(())
}

fn print_row(truths: &[Truth], outcomes: &[Outcome]) {
    let [
        mut zones,
        mut exact,
        mut passed,
        mut wrong_yet_passed,
        mut invented,
    ] = [0; 5];
    for (truth, outcome) in truths.iter().zip(outcomes) {
        let checks_pass = || {
            scanonce_reader::parse(&outcome.lines, today())
                .document()
                .is_some()
        };
        if truth.lines().is_empty() {
            invented += usize::from(!outcome.lines.is_empty());
            continue;
        }
        zones += 1;
        let is_exact = truth.lines() == outcome.lines;
        let has_passed = outcome.passed.unwrap_or_else(checks_pass);
        exact += usize::from(is_exact);
        passed += usize::from(has_passed);
        wrong_yet_passed += usize::from(has_passed && !is_exact);
    }
    let mut times: Vec<_> = outcomes.iter().map(|outcome| outcome.cpu_ms).collect();
    times.sort_by(f64::total_cmp);
    let peak = outcomes
        .iter()
        .filter_map(|outcome| outcome.peak_mb)
        .reduce(f64::max);
    println!(
        "| {} | {exact} of {zones} | {passed} | {wrong_yet_passed} | {invented} of {} | {:.1} | {:.1} | {} |",
        outcomes[0].reader,
        truths.len() - zones,
        times[times.len() / 2],
        times[times.len() * 95 / 100],
        peak.map_or_else(String::new, |peak| format!("{peak:.0}")),
    );
}

fn print_confidence(truths: &[Truth], ours: &[Outcome]) {
    let mut marks = Vec::new();
    for (truth, outcome) in truths.iter().zip(ours) {
        let expected = values(&scanonce_reader::parse(truth.lines(), today()));
        for Field {
            name,
            value,
            confidence,
        } in &outcome.fields
        {
            let is_right = expected
                .iter()
                .any(|field| field.0 == name && field.1 == *value);
            marks.push((confidence, is_right));
        }
    }
    println!("\n| Confidence | Fields | Wrong |\n|---|---|---|");
    for band in ["High", "Medium"] {
        let marks = || marks.iter().filter(|(confidence, _)| *confidence == band);
        let wrong = marks().filter(|(_, is_right)| !is_right).count();
        println!("| {band} | {} | {wrong} |", marks().count());
    }
}
