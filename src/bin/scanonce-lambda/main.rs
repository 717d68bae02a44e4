//! The Lambda function, behind API Gateway, a Function URL or a load balancer.

mod address;
mod event;
mod runtime_log;

use std::process::ExitCode;
use std::sync::Mutex;

use lambda_http::lambda_runtime::Runtime;
use lambda_http::{Error, service_fn};
use scanonce::api::{Afterwards, Api, Log, hide_panic_messages};
use scanonce::settings::{Settings, aws_from_env};
use scanonce::store::Store;
use scanonce::uploads::{Bucket, Shelf};
use scanonce_idempotency::Clock;
use tower::util::ThenLayer;

/// The system allocator returns each multi-megabyte buffer to the kernel, and
/// then faults it in again for the next request.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    scanonce_reader::host_decoder();
    start()
}

#[tokio::main(flavor = "current_thread")]
async fn start() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}", serde_json::json!({"fatal": error.to_string()}));
            ExitCode::FAILURE
        }
    }
}

async fn run() -> Result<(), Error> {
    let mut settings = Settings::from_env()?;
    let table = settings
        .table
        .as_deref()
        .ok_or("SCANONCE_TABLE is not set")?;
    let aws = aws_from_env().await?;
    let store = Store::new((&aws).into(), table);
    let bucket = settings
        .bucket
        .as_deref()
        .map(|name| Bucket::new(&aws, name));
    settings.shelf = bucket.map(|bucket| Shelf::Bucket(Box::new(bucket)));
    let function = std::env::var("AWS_LAMBDA_FUNCTION_NAME")
        .map_err(|_| "this program runs on Lambda; `scanonce serve` is the local server")?;
    let log = Log::new(&function, |line| println!("{line}"));
    let api = &Api::new(store, settings, Clock::system(), log);
    hide_panic_messages();
    runtime_log::install();
    let pending = &Pending::default();
    // A caller is answered when the runtime posts the response, and the process is
    // frozen only when it asks for the next event. This layer runs between the two.
    let after_the_answer = ThenLayer::new(|posted| async move {
        pending.finish().await;
        posted
    });
    let runtime = Runtime::new(service_fn(|call| event::handle(api, pending, call)));
    runtime.layer(after_the_answer).run().await
}

/// What the latest answer has left to do.
#[derive(Default)]
struct Pending(Mutex<Option<Afterwards>>);

impl Pending {
    fn set(&self, next: Option<Afterwards>) -> Option<Afterwards> {
        let mut pending = self.0.lock().expect("nothing panics under this lock");
        std::mem::replace(&mut pending, next)
    }

    async fn finish(&self) {
        if let Some(afterwards) = self.set(None) {
            afterwards.await;
        }
    }
}
