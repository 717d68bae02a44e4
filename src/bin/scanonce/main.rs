//! The local server, the operator's tool and a client.

mod account;
mod credits;
mod erasure;
mod idempotency;
mod images;
mod key;
mod mode;
mod outcome;
mod output;
mod place;
mod read;
mod report;
mod scan;
mod serve;
mod sheet;
mod signal;
mod stack;
mod statement;
mod table;
mod upkeep;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use output::Output;
use place::Target;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A passport and ID scan API where a retry gets the first result and is not charged again.
///
/// Commands work on the deployed --stack, on the DynamoDB table in SCANONCE_TABLE,
/// or else on an embedded store in the --data folder.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(Subcommand)]
enum Command {
    /// Run the API on this machine
    Serve(serve::Args),
    /// Read images with the built-in reader alone: no server, store or charge
    Read(read::Args),
    /// Send images to a running API; a rerun is not charged for those already read
    Scan(scan::Args),
    /// Create the DynamoDB table
    #[command(subcommand)]
    Table(table::Command),
    /// Create, inspect, bill and close accounts
    #[command(subcommand)]
    Account(account::Command),
    /// Grant credits, and list the grants
    #[command(subcommand)]
    Credits(credits::Command),
    /// Create, list and revoke API keys
    #[command(subcommand)]
    Key(key::Command),
    /// Look up or free a customer's idempotency key
    #[command(subcommand)]
    Idempotency(idempotency::Command),
}

fn main() -> ExitCode {
    scanonce_reader::host_decoder();
    start()
}

#[tokio::main]
async fn start() -> ExitCode {
    let Cli {
        command,
        json,
        target,
    } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        // It quotes the argument, which may be a file's name.
        Err(mistake) => {
            mistake.to_string().lines().for_each(output::to_stderr);
            return ExitCode::from(2);
        }
    };
    let out = Output { json };
    let result = match command {
        Command::Serve(args) => args.run(&target, out).await,
        Command::Read(args) => args.run(out).await,
        Command::Scan(args) => args.run(&target, out).await,
        Command::Table(command) => command.run(&target, out).await,
        Command::Account(command) => command.run(&target, out).await,
        Command::Credits(command) => command.run(&target, out).await,
        Command::Key(command) => command.run(&target, out).await,
        Command::Idempotency(command) => command.run(&target, out).await,
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            out.fail(&error);
            ExitCode::FAILURE
        }
    }
}

/// Runs `work` off the async threads. A decoder's panic fails one file, not the batch.
async fn blocking<T, E>(work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Result<T, E>
where
    T: Send + 'static,
    E: From<anyhow::Error> + Send + 'static,
{
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(anyhow::Error::from)?
}
