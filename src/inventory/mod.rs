//! Judges an openshift-ansible inventory before it is installed.
//!
//! An inventory holds secrets. So nothing here is `Serialize` or `Debug`, a value is quoted only
//! where its variable is known to be harmless, and Ansible's own error text is never passed on.

mod ansible;
mod basis;
mod check;
mod listing;
pub mod locate;
mod model;
mod names;
mod node_groups;
mod release;
mod resolve;
mod scheduling;
mod tally;
mod value;

use std::path::PathBuf;

use anyhow::{Result, bail};
use basis::Basis;
pub use check::CHECKS;
use listing::Listing;
pub use model::Inventory;
use release::Release;

use crate::{
    check::{Checked, Finding, Scope, Status, run_each},
    config::Config,
    facts::When,
    model::Gap,
};

#[derive(clap::Args)]
pub struct Args {
    /// What you give to Ansible's -i, or the saved JSON of `ansible-inventory --list --export`
    #[arg(short = 'i', long = "inventory", value_name = "PATH", required = true, num_args = 1..)]
    paths: Vec<PathBuf>,
    /// The openshift-ansible release to judge by, such as 3.11 [default: the inventory's own]
    #[arg(long, value_name = "VERSION")]
    release: Option<Release>,
    /// Also look the nodes' names up, through this machine's resolver
    #[arg(long)]
    resolve: bool,
}

/// A heading for the report, and the results. An `Err` is printed, and exits 2.
pub async fn run(args: Args) -> Result<(String, Vec<Checked>)> {
    let paths = Vec::from_iter(args.paths.iter().map(|path| path.display().to_string())).join(", ");
    let listings = match read_listings(&args.paths) {
        Ok(listings) => listings,
        Err(listing::Error::Bad(why)) => bail!(why),
        Err(listing::Error::Unseen(why)) => {
            let unseen = |id| {
                Checked::new(id, Scope::Cluster, Err(Gap::unknown(&why)), &Config::default(), 0)
            };
            return Ok((paths, CHECKS.iter().map(|check| unseen(check.id)).collect()));
        }
    };
    let mut inventory = Inventory::new(listings, args.paths)?;
    let basis = Basis::of(&inventory, args.release)?;
    inventory.release = basis.newest();
    if args.resolve {
        inventory.answers = resolve::look_up(&inventory).await;
    }
    let checks = run_checks(&mut inventory, &basis);
    Ok((format!("{paths} ({basis})"), checks))
}

/// Saved listings as they are, and anything else through Ansible.
fn read_listings(paths: &[PathBuf]) -> Result<Vec<Listing>, listing::Error> {
    let mut listings = Vec::new();
    for path in paths {
        let bad = |why| listing::Error::Bad(format!("{}: {why}", path.display()));
        listings.extend(listing::saved(path).map_err(bad)?);
    }
    match listings.len() {
        0 => ansible::list(paths),
        all if all == paths.len() => Ok(listings),
        _ => Err(listing::Error::Bad("give saved JSON or inventories to -i, not both".into())),
    }
}

/// Runs the checks under each release that the inventory may be for.
fn run_checks(inventory: &mut Inventory, basis: &Basis) -> Vec<Checked> {
    let mut by_check = vec![Vec::new(); CHECKS.len()];
    for &release in &basis.releases {
        inventory.release = release;
        for (results, checked) in by_check.iter_mut().zip(run_each(CHECKS, inventory)) {
            results.push((release, checked));
        }
    }
    by_check.into_iter().map(merge).collect()
}

/// Where the releases disagree, the answer is `unknown`.
fn merge(mut results: Vec<(Release, Checked)>) -> Checked {
    results.sort_by_key(|(_, checked)| checked.status);
    let mildest = results[0].1.status.max(Status::Pass);
    let (release, mut worst) = results.pop().expect("there is a release");
    if worst.status > mildest {
        for finding in worst.findings.iter_mut().filter(|finding| finding.status > mildest) {
            let message = format!(
                "the inventory names no release, so give --release. Under {release}: {}",
                finding.message
            );
            let origin = finding.origin.take();
            *finding = Finding { origin, ..Finding::unknown(When::Now, message) };
        }
        worst.status = Status::Unknown;
    }
    worst
}
