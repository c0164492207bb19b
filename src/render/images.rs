//! The output and the wording of `usher images`.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde_json::{Value, json};

use super::columns::columns;
use super::wording::{count, listed, named, plural};
use crate::report::images::{ImageReport, Inspection, LINUX, Support};
use crate::yaml;

const BLOCKERS_SHOWN: usize = 3;
const CAUSES_SHOWN: usize = 20;
const UNNAMED: &str = "(not named)";

/// Each workload with its answer, and then each image that holds some back.
pub fn table(report: &ImageReport) -> impl Display {
    fmt::from_fn(move |f| {
        writeln!(f, "{}", summary(report))?;
        let workloads = report.workloads.iter().map(|workload| {
            let answer = match workload.support {
                Support::Yes => "yes",
                Support::Unknown => "unknown",
                Support::No => "no",
            };
            let (user, blockers) = (workload.user, workload.blockers.iter().map(|it| shown(it)));
            let title = format!("{}/{}", user.kind, user.name);
            vec![user.namespace.to_string(), title, answer.into(), listed(blockers, BLOCKERS_SHOWN)]
        });
        let header = ["NAMESPACE", "WORKLOAD", &report.arch.to_uppercase(), "HELD BACK BY"];
        columns(f, &header, workloads.collect())?;
        let images = report.blockers.iter().map(|&(image, workloads)| {
            let why = match report.inspections.get(image) {
                Some(Ok(it)) if it.architectures(LINUX).contains(report.arch) => {
                    format!("Windows pods use it, and it has no windows/{} build", report.arch)
                }
                Some(Ok(contents)) => format!("it has only {}", listed(&contents.platforms, 6)),
                Some(Err(cause)) => shown(cause),
                None => "the manifests leave out an image, or an operator adds a container; check the cluster instead".into(),
            };
            vec![shown(image), count(workloads, "workload"), why]
        });
        columns(f, &["IMAGE", "HOLDS BACK", "WHY"], images.collect())
    })
}

/// One long name would widen every row of a table.
fn shown(text: &str) -> String {
    if text.is_empty() { UNNAMED.into() } else { format!("{text:.300}") }
}

/// How many workloads can run on the architecture.
pub fn summary(report: &ImageReport) -> String {
    let with = |support| report.workloads.iter().filter(|it| it.support == support).count();
    let (all, yes) = (count(report.workloads.len(), "workload"), with(Support::Yes));
    let unknown = match with(Support::Unknown) {
        0 => String::new(),
        some => format!(", and {some} {} unknown", plural(some, "is", "are")),
    };
    format!("{yes} of {all} can run on {}{unknown}.", report.arch)
}

/// A warning for each cause of images not being read.
pub fn warnings(report: &ImageReport) -> Vec<String> {
    let mut by_cause = BTreeMap::<&str, Vec<String>>::new();
    report
        .unread()
        .for_each(|(image, cause)| by_cause.entry(cause).or_default().push(shown(image)));
    let others = by_cause.values().skip(CAUSES_SHOWN).map(Vec::len).sum();
    let warnings = by_cause.into_iter().take(CAUSES_SHOWN).map(|(cause, images)| {
        format!("cannot read {}: {cause}", named("image", "images", images, BLOCKERS_SHOWN))
    });
    let more = format!("cannot read {} more; `-o json` lists them all", count(others, "image"));
    warnings.chain((others > 0).then_some(more)).collect()
}

/// Every image and every workload, for programs.
pub fn json(report: &ImageReport) -> Value {
    let image = |(image, inspection): (&&str, &Inspection)| {
        let contents = inspection.as_ref().ok();
        let platforms = contents.iter().flat_map(|it| &it.platforms).map(ToString::to_string);
        json!({
            "image": image,
            "digest": contents.map(|it| &it.digest),
            "architectures": Vec::from_iter(contents.iter().flat_map(|it| it.architectures(LINUX))),
            "platforms": Vec::from_iter(platforms),
            "error": inspection.as_ref().err(),
        })
    };
    let workloads = report.workloads.iter().map(|workload| {
        json!({
            "namespace": workload.user.namespace,
            "kind": workload.user.kind,
            "name": workload.user.name,
            "supported": workload.support == Support::Yes,
            "unknown": workload.support == Support::Unknown,
            "heldBackBy": workload.blockers,
        })
    });
    json!({
        "arch": report.arch,
        "images": Vec::from_iter(report.inspections.iter().map(image)),
        "workloads": Vec::from_iter(workloads),
    })
}

/// The policy as YAML. `flags` are the flags that shaped it, which hold no text from a cluster.
pub fn policy(policy: &Value, arch: &str, flags: &str) -> String {
    let file = format!("{}.yaml", arch.replace("arm64", "arm"));
    format!(
        "# Written by `usher images`. Each image below had a linux/{arch} build at that time. A pod that has\n\
         # any other image does not match, so a new tag stays off {arch} nodes until this list is refreshed.\n\
         # usher does not recheck a tag that is pushed again, so prefer digests or tags that never move.\n\
         #\n\
         # To refresh the list, run this in CI after each release, with the flags that chose the cluster\n\
         # or the manifests:\n\
         #   usher images -o policy{flags} > {file} && usher plan -p {file} && kubectl apply --server-side -f {file}\n\
         {}",
        yaml::document(policy)
    )
}
