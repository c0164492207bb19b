//! What the `webhook` and `admission` benchmarks measure, and the reply that each case must get.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use usher::admission::Hook;

use super::policies::{
    all_images, audited, matching, mixed, pod_shapes, reservations, shop, suffix_globs,
};
use super::reviews;

pub struct Case {
    pub name: &'static str,
    pub hook: Hook,
    pub policies: fn() -> Vec<Value>,
    pub review: fn() -> Value,
    pub expected: Expected,
}

/// Checked so that no figure comes from a server that skipped the work.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    Allowed,
    /// The patch applies, and leaves the object holding this text.
    Patched(&'static str),
    /// Patched by `shop`, with an audit annotation beside it.
    Audited,
    Refused,
}

pub const IN_POOL: Expected = Expected::Patched(r#""pool":"shop""#);

/// The case that the others, and other webhooks, are compared with.
pub const BASELINE: &str = "policies-1";

fn all() -> Vec<Case> {
    fn case(
        name: &'static str,
        policies: fn() -> Vec<Value>,
        review: fn() -> Value,
        expected: Expected,
    ) -> Case {
        Case { name, hook: Hook::Mutate, policies, review, expected }
    }
    fn beside_shop(mut policies: Vec<Value>) -> Vec<Value> {
        policies.push(shop());
        policies
    }
    let others = || mixed(1_001).split_off(1);
    vec![
        case(BASELINE, || mixed(1), reviews::pod, IN_POOL),
        case("policies-1000", || mixed(1_000), reviews::pod, IN_POOL),
        case("policies-10000", || mixed(10_000), reviews::pod, IN_POOL),
        case("suffix-globs-1000", || beside_shop(suffix_globs(1_000)), reviews::pod, IN_POOL),
        case("pod-shapes-10000", || beside_shop(pod_shapes(9_999)), reviews::pod, IN_POOL),
        case("all-images-1", || all_images(1), reviews::pod, IN_POOL),
        case("all-images-10000", || all_images(10_000), reviews::pod, IN_POOL),
        case("no-match", others, reviews::pod, Expected::Allowed),
        Case {
            hook: Hook::Validate,
            ..case("validate", || mixed(1_000), reviews::placed_pod, Expected::Allowed)
        },
        case(
            "audit-1000",
            || beside_shop(audited([mixed(1_000).split_off(1), matching(1)].concat())),
            reviews::pod,
            Expected::Audited,
        ),
        case("reservations-1000", || beside_shop(reservations(1_000)), reviews::pod, IN_POOL),
        case(
            "wildcard-1000",
            || beside_shop(reservations(1_000)),
            reviews::wildcard_pod,
            Expected::Patched(r#""tenant-999""#),
        ),
        case(
            "matches-50",
            || matching(50),
            reviews::pod,
            Expected::Patched("example.com/feature-49"),
        ),
        case("large-pod", || mixed(1_000), reviews::large_pod, IN_POOL),
        case("refusal", || mixed(1_000), reviews::conflicting_pod, Expected::Refused),
        case("daemonset", || mixed(1_000), reviews::daemon_set, IN_POOL),
    ]
}

#[derive(clap::Args)]
pub struct Filter {
    /// Run only the cases whose names contain one of these
    #[arg(value_name = "CASE")]
    parts: Vec<String>,
    /// Match whole names
    #[arg(long)]
    exact: bool,
}

impl Filter {
    pub fn cases(&self) -> Result<Vec<Case>> {
        let picks =
            |name: &str, part: &String| if self.exact { name == part } else { name.contains(part) };
        let mut cases = all();
        let names: Vec<&str> = cases.iter().map(|case| case.name).collect();
        for part in &self.parts {
            ensure!(
                names.iter().any(|name| picks(name, part)),
                "no case matches `{part}`: {}",
                names.join(", ")
            );
        }
        cases.retain(|case| {
            self.parts.is_empty() || self.parts.iter().any(|part| picks(case.name, part))
        });
        Ok(cases)
    }
}

impl Expected {
    pub fn check(self, review: &Value, reply: &[u8]) -> Result<()> {
        self.compare(review, reply).with_context(|| {
            format!("expected {self:?}, but the reply is {:.600}", String::from_utf8_lossy(reply))
        })
    }

    fn compare(self, review: &Value, reply: &[u8]) -> Result<()> {
        let reply: Value = serde_json::from_slice(reply)?;
        let (request, response) = (&review["request"], &reply["response"]);
        ensure!(response["uid"] == request["uid"], "the uid differs");
        ensure!(response["allowed"] == !matches!(self, Self::Refused), "the verdict differs");
        match self {
            Self::Allowed => ensure!(response["patch"].is_null(), "it has a patch"),
            Self::Refused => ensure!(response["status"]["code"] == 403, "no policy refused it"),
            Self::Audited => {
                ensure!(response["auditAnnotations"].is_object(), "it has no audit annotation");
                IN_POOL.compare(review, &serde_json::to_vec(&reply)?)?;
            }
            Self::Patched(text) => {
                let patch = BASE64_STANDARD
                    .decode(response["patch"].as_str().context("it has no patch")?)?;
                let mut object = request["object"].clone();
                json_patch::patch(
                    &mut object,
                    &serde_json::from_slice::<json_patch::Patch>(&patch)?,
                )?;
                ensure!(object.to_string().contains(text), "the patched object lacks {text}");
            }
        }
        Ok(())
    }
}
