//! `scanonce scan` and `scanonce read`.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ::http::{HeaderMap, Uri};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::task::JoinHandle;

use crate::support::http::listen;
use crate::support::process::{Ran, scanonce};
use crate::support::upstream::Upstream;
use crate::support::*;

/// A folder of different images, and a state folder for the journal beside it.
pub struct Desk {
    pub folder: TempDir,
    pub state: TempDir,
}

impl Desk {
    pub fn with_images(count: u8) -> Self {
        let (folder, state) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let desk = Self { folder, state };
        (0..count).for_each(|n| desk.write(&format!("{n}.png"), image_number(n)));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = scanonce(None);
        command.current_dir(&self.folder);
        command.env("XDG_STATE_HOME", self.state.path());
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn scan(&self, world: &World, options: &str) -> Command {
        let mut command = self.command(&format!("scan . --url {} {options}", world.url()));
        if !options.contains("--jobs") {
            command.args(["--jobs", "1"]);
        }
        command.env("SCANONCE_API_KEY", &world.api_key);
        command
    }

    pub async fn run(&self, world: &World, options: &str) -> Ran {
        Ran::to_end(&mut self.scan(world, options)).await
    }

    /// Runs `scan` in the background.
    pub fn start(&self, world: &World, options: &str) -> JoinHandle<Ran> {
        let mut command = self.scan(world, options);
        tokio::spawn(async move { Ran::to_end(&mut command).await })
    }

    /// Kills a run while its first scan is in the engine, which then finishes or fails it.
    pub async fn crash(&self, world: &World, options: &str, is_charged: bool) {
        let gate = world.upstream.stall(1);
        let mut crashing = self.scan(world, options).spawn().unwrap();
        world.upstream.reaches(1).await;
        crashing.kill().await.unwrap();
        if is_charged {
            gate.open();
        } else {
            drop(gate);
        }
        eventually(async || world.ledger().await.holds == 0).await;
    }
}

pub fn image_number(n: u8) -> Vec<u8> {
    png(image::GrayImage::from_pixel(8, 8, image::Luma([n])))
}

/// Of a run with `--json`.
pub fn statuses(ran: &Ran) -> Vec<String> {
    let status = |line: &Value| line["status"].as_str().unwrap().to_owned();
    ran.lines().iter().map(status).collect()
}

#[track_caller]
pub fn sums_up(ran: &Ran, summary: &str) {
    let last = ran.stdout.lines().last();
    assert_eq!(last, Some(summary), "{}{}", ran.stdout, ran.stderr);
}

#[tokio::test]
async fn it_retries_a_503_and_a_request_in_progress() {
    let world = World::with(|setup| setup.wait = Duration::ZERO).await;
    let (desk, other_machine) = (Desk::with_images(1), Desk::with_images(1));
    world.upstream.next_answers(500, "{}");
    let gate = world.upstream.stall(1);
    let first = desk.start(&world, "");
    world.upstream.reaches(2).await;
    let second = other_machine.start(&world, "");
    eventually(async || world.log().concat().contains("idempotency_in_progress")).await;
    gate.open();
    assert!(first.await.unwrap().stdout.contains("1 charged"));
    assert!(second.await.unwrap().stdout.contains("1 replayed"));
    world.has(2, 1).await;
}

#[tokio::test]
async fn it_sends_an_image_again_when_its_body_was_too_slow() {
    let (api, desk) = (Upstream::start().await, Desk::with_images(1));
    api.next_answers(408, r#"{"error": {"code": "request_timeout"}}"#);
    let mut command = desk.command(&format!("scan . --json --url {}", api.url));
    let ran = Ran::to_end(command.env("SCANONCE_API_KEY", "sk_live_1")).await;
    assert_eq!(statuses(&ran), ["recognized"], "{}", ran.stderr);
    assert_eq!(api.runs(), 2);
}

#[tokio::test]
async fn it_goes_on_after_a_bad_file_but_sends_no_more_when_the_credits_run_out() {
    let world = World::with(|setup| setup.credits = 1).await;
    let desk = Desk::with_images(4);
    desk.write("0.png", "GIF89a");
    let ran = desk.run(&world, "--json").await;
    ran.failed_with("3 of 4 images have no result");
    assert_eq!(
        statuses(&ran),
        ["failed", "recognized", "failed", "not_tried"]
    );
    let error = |n: usize| ran.lines()[n]["error"].to_string();
    assert!(error(0).contains("GIF") && error(3).contains("insufficient_credits"));

    // What was paid for is still given, though it now comes after the 402.
    std::fs::rename(desk.path("1.png"), desk.path("9.png")).unwrap();
    let ran = desk.run(&world, "--json").await;
    assert_eq!(
        statuses(&ran),
        ["failed", "failed", "not_tried", "recognized"]
    );
    Ran::to_end(desk.scan(&world, "").env_remove("SCANONCE_API_KEY"))
        .await
        .failed_with("SCANONCE_API_KEY");
}

#[tokio::test]
async fn a_402_does_not_end_a_batch_while_its_own_scans_may_give_credits_back() {
    let world = World::with(|setup| setup.credits = 1).await;
    let desk = Desk::with_images(3);
    // The first scan holds the only credit until the other has been refused, and is free.
    let (answer, answered) = tokio::sync::oneshot::channel::<String>();
    let body = axum::body::Body::from_stream(futures_util::stream::once(answered));
    world.upstream.next_sends(upstream::reply(200, body));
    (0..2).for_each(|_| world.upstream.next_answers(200, upstream::nothing_found()));
    let run = desk.start(&world, "--jobs 2");
    eventually(async || world.log().concat().contains("insufficient_credits")).await;
    answer.send(upstream::nothing_found().to_string()).unwrap();
    sums_up(
        &run.await.unwrap(),
        "0 charged, 3 free, 0 replayed, 0 failed; 3 to review",
    );
}

#[tokio::test]
async fn files_go_by_content_and_every_one_is_accounted_for() {
    let (world, desk) = (World::new().await, Desk::with_images(0));
    std::fs::create_dir(desk.path(".thumbnails")).unwrap();
    desk.write(".thumbnails/small.png", image_number(0));
    desk.write("bare", SPECIMEN);
    desk.write("misnamed.txt", image_number(1));
    desk.write("notes.txt", "call back");
    let ran = desk.run(&world, "--json").await;
    assert!(ran.succeeded, "{}", ran.stderr);
    assert_eq!(
        statuses(&ran),
        ["skipped", "recognized", "recognized", "skipped"]
    );

    desk.write("empty.jpg", "");
    let ran = Ran::to_end(&mut desk.command("read . notes.txt absent --json")).await;
    ran.failed_with("3 of 5");
    assert_eq!(
        statuses(&ran).join(" "),
        "skipped recognized failed no_document_found skipped failed failed"
    );
}

#[tokio::test]
async fn names_cannot_steer_the_terminal_in_text_json_or_errors() {
    let (desk, name) = (Desk::with_images(0), "a\u{202e}\u{9b}2J\u{2066}\u{7f}é.png");
    desk.write(name, "");
    let lines = [
        "read .".to_owned(),
        "read . --json".to_owned(),
        format!("read . --csv {name}/x"),
        format!("read . --json --csv {name}/x"),
        format!("read --{name}"),
    ];
    for line in lines {
        let ran = Ran::to_end(&mut desk.command(&line)).await;
        let shown = ran.stdout + &ran.stderr;
        let steers = shown.contains(['\u{202e}', '\u{9b}', '\u{2066}', '\u{7f}']);
        assert!(shown.contains("é.png") && !steers, "{shown:?}");
    }
    let ran = Ran::to_end(&mut desk.command("read . --json")).await;
    assert_eq!(ran.lines()[0]["file"], format!("./{name}"));
}

#[cfg(unix)]
#[tokio::test]
async fn an_interrupted_run_finishes_what_is_in_flight_and_names_the_rest() {
    let (world, desk) = (World::new().await, Desk::with_images(3));
    let gate = world.upstream.stall(1);
    let mut scan = desk.scan(&world, "");
    let scan = scan.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = scan.spawn().unwrap();
    world.upstream.reaches(1).await;
    process::signal(&child, "INT").await;
    let mut warnings = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(warnings.next_line().await.unwrap().is_some());
    gate.open();
    let stdout = String::from_utf8(child.wait_with_output().await.unwrap().stdout).unwrap();
    let summary = "1 charged, 0 free, 0 replayed, 0 failed, 2 not tried";
    assert!(stdout.contains(summary), "{stdout}");
}

#[tokio::test]
async fn a_small_file_of_too_many_pixels_is_shrunk_the_same_way_each_time() {
    let world = World::new().await;
    let poster = png(image::GrayImage::new(52_000, 1_000));
    for replayed in [false, true] {
        let desk = Desk::with_images(0);
        desk.write("poster.png", &poster);
        assert_eq!(
            desk.run(&world, "--json").await.json()["replayed"],
            replayed
        );
    }
    let sent = image::load_from_memory(&image_sent(&world)).unwrap();
    assert_eq!(sent.width(), 4032);
}

fn image_sent(world: &World) -> Vec<u8> {
    let sent: Value = serde_json::from_slice(&world.upstream.received(0).body).unwrap();
    BASE64_STANDARD
        .decode(sent["image"].as_str().unwrap())
        .unwrap()
}

fn large_photo() -> Vec<u8> {
    let mut photo = SPECIMEN.to_vec();
    photo.resize(7_000_000, 0);
    photo
}

#[tokio::test]
async fn a_file_too_large_for_a_request_is_scanned_unchanged() {
    let world = World::new().await;
    for replayed in [false, true] {
        let desk = Desk::with_images(0);
        desk.write("large.jpg", large_photo());
        assert_eq!(
            desk.run(&world, "--json").await.json()["replayed"],
            replayed
        );
    }
    assert!(image_sent(&world) == large_photo());
    world.has(1, 1).await;
}

#[tokio::test]
async fn an_upload_goes_without_the_api_key_and_again_only_while_it_is_missing() {
    let puts = Arc::new(Mutex::new(Vec::new()));
    let received = puts.clone();
    let bucket = listen(async move |headers: HeaderMap, body: Bytes| {
        received.lock().unwrap().push((headers, body));
    })
    .await;
    let received = puts.clone();
    let api = listen(async move |uri: Uri, body: Bytes| {
        let body: Value = serde_json::from_slice(&body).unwrap();
        let (status, answer) = if uri.path() == "/v1/uploads" {
            let id = format!("{}-{}", body["bytes"], body["sha256"].as_str().unwrap());
            let (url, headers) = (format!("{bucket}/object?signed"), json!({"x-sum": "abc"}));
            (
                200,
                json!({"upload_id": id, "url": url, "headers": headers}),
            )
        } else if received.lock().unwrap().len() < 2 {
            (422, json!({"error": {"code": "upload_missing"}}))
        } else {
            (200, json!({"meta": {"id": body["upload_id"]}}))
        };
        upstream::reply(status, answer.to_string())
    })
    .await;
    let id = format!("7000000-{}", hex::encode(Sha256::digest(large_photo())));
    for _machine in 0..2 {
        let desk = Desk::with_images(0);
        desk.write("large.jpg", large_photo());
        let mut scan = desk.command(&format!("scan . --json --url {api}"));
        let ran = Ran::to_end(scan.env("SCANONCE_API_KEY", "sk_live_00_secret")).await;
        assert_eq!(ran.json()["meta"]["id"], id);
    }
    let puts = puts.lock().unwrap();
    assert_eq!(puts.len(), 2);
    for (headers, body) in puts.iter() {
        assert!(!headers.contains_key("authorization") && headers["x-sum"] == "abc");
        assert!(*body == large_photo());
    }
}
