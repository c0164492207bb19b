//! The page of `usher plan -o html`, used in Chromium.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::harness::{Run, Scratch, USHER, cluster_policy, items, merged, node, repository, text};

/// Opens the page in a frame, and leaves what `visit` returns as the document's only text.
const VISITOR: &str = r#"
const frame = document.querySelector("iframe");
const loaded = () => new Promise((done) => frame.addEventListener("load", () => setTimeout(done, 50), {once: true}));
const all = (/** @type {string} */ selector) => [...frame.contentDocument.querySelectorAll(selector)];
const one = (/** @type {string} */ selector) => all(selector)[0];
const visible = (/** @type {string} */ selector) => all(selector).filter((it) => it.checkVisibility());
const shown = () => visible(".row").map((row) => row.querySelector("b").textContent);
const overflows = () => one("html").scrollWidth > one("html").clientWidth;
const enter = (/** @type {string} */ selector, /** @type {string} */ value) => {
  one(selector).value = value;
  ["input", "change"].forEach((type) => one(selector).dispatchEvent(new Event(type, {bubbles: true})));
};
addEventListener("load", async () => {
  const seen = await visit().catch((/** @type {Error} */ error) => error.stack);
  document.body.textContent = "SEEN" + btoa(JSON.stringify(seen)) + "SEEN";
});
"#;

/// `steps` is the body of the function `visit`.
fn visit(scratch: &Scratch, page: &str, width: u32, flags: &[&str], steps: &str) -> Value {
    scratch.write("plan.html", page);
    scratch.write("elsewhere.html", "");
    let framed = maud::html! {
        iframe src="plan.html" width=(width) height="900" {}
        script { (maud::PreEscaped(format!("{VISITOR} async function visit() {{ {steps} }}"))) }
    };
    let file = scratch.write("visit.html", framed.0);
    let mut chromium = std::process::Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args(["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]);
    chromium.args(["--allow-file-access-from-files", "--hide-scrollbars"]);
    chromium.args(["--virtual-time-budget=10000", "--dump-dom"]);
    // Its sandbox refuses to start as root.
    chromium.args((std::fs::metadata(&file).unwrap().uid() == 0).then_some("--no-sandbox"));
    let dom = chromium
        .args(flags)
        .arg(format!("--user-data-dir={}", scratch.path("profile")))
        .arg(file)
        .ok();
    let seen = dom.split("SEEN").nth(1).expect(&dom);
    serde_json::from_slice(&BASE64_STANDARD.decode(seen).expect(&dom)).unwrap()
}

fn plan(policies: &str, snapshot: &str, format: &str) -> String {
    let mut plan = std::process::Command::new(USHER);
    plan.args(["plan", "-p", policies, "--snapshot", "-", "-o", format]);
    let output = plan.feed(snapshot);
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_page_filters_switches_theme_and_keeps_names_as_text() {
    let scratch = Scratch::new();
    let marked_up = "<img src=x></script>";
    let example = std::fs::read_to_string(repository("docs/examples/plan/cluster.yaml")).unwrap();
    let policies = repository("docs/examples/plan/policies.yaml");
    let page = plan(&policies, &example.replace("legacy-etl", marked_up), "html");
    let steps = r##"
        const background = () => getComputedStyle(one("body")).backgroundColor;
        const seen = {first: one("section").id, affected: shown().length, auto: background()};
        one("#show-trouble").click();
        seen.trouble = shown();
        one("#show-all").click();
        seen.all = shown().length;
        enter("#filter", "SHOP highmem");
        seen.filtered = shown();
        one("#theme-dark").click();
        seen.dark = background();
        seen.ribbons = all("svg path").filter((path) => path.getBBox().width > 0).length;
        return {...seen, strays: all("img, [src], [href]").length, overflows: overflows()};
    "##;

    let (light, dark) = ("rgb(246, 247, 249)", "rgb(15, 18, 24)");
    let expected = |auto| {
        json!({
            "first": "trouble", "affected": 8, "all": 12, "auto": auto, "dark": dark,
            "trouble": [marked_up, "orders-db", "runner", "log-shipper"], "filtered": ["orders-db", "search"],
            "ribbons": 13, "strays": 0, "overflows": false,
        })
    };
    assert_eq!(visit(&scratch, &page, 1280, &[], steps), expected(light));
    assert_eq!(visit(&scratch, &page, 400, &["--force-dark-mode"], steps), expected(dark));
}

const GROUP: &str = "eks-production-eu-west-1-platform";

/// 25 node groups and a NodePool, and 2,000 workloads in 80 namespaces, with the policies to plan.
fn large_cluster() -> (Value, Value) {
    let mut objects = Vec::new();
    for group in 0..25 {
        let (tier, nodes) = match group {
            ..17 => ("general", 2 + group % 4),
            17..22 => ("spot", 3),
            _ => ("memory", 4),
        };
        let name = format!("{GROUP}-{tier}-m6i-8xlarge-{group:02}-20270104");
        let labels = [&*format!("eks.amazonaws.com/nodegroup={name}"), &format!("tier={tier}")];
        let taint = format!("tier={tier}:NoSchedule");
        let taints = Vec::from_iter((tier != "general").then_some(&*taint));
        let size =
            json!({"status": {"allocatable": {"cpu": "32", "memory": "128Gi", "pods": "234"}}});
        objects.extend(
            (0..nodes)
                .map(|n| merged(node(&format!("n{group}-{n}"), &labels, &taints), size.clone())),
        );
    }
    let general = items(&json!(objects))
        .filter(|it| it["metadata"]["labels"]["tier"] == "general")
        .map(|it| it["metadata"]["name"].clone())
        .collect::<Vec<_>>();
    let template = json!({"metadata": {"labels": {"tier": "arm"}}});
    objects.push(json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "graviton"},
        "spec": {"template": template, "limits": {"cpu": "400"}}}));

    let mut nodes = general.iter().cycle();
    for team in 0..80 {
        let area = ["ci-runners", "pricing", "invoicing", "data-science"][team % 4];
        let namespace = if team == 0 { "ci".to_owned() } else { format!("{area}-team-{team}") };
        objects.push(
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        );
        for app in 0..25 {
            let role = ["api", "worker", "cache", "gateway", "report"][app % 5];
            let (name, replicas) = (format!("{role}-{app}"), 1 + (team + app) % 3);
            let requests = json!({"cpu": "350m", "memory": "1Gi"});
            let mut spec =
                json!({"containers": [{"name": "main", "resources": {"requests": requests}}]});
            match (team % 6, app) {
                (1, 1) => spec["nodeSelector"] = json!({"tier": "general"}),
                (2, 2) => {
                    spec["containers"][0]["resources"]["requests"]["ephemeral-storage"] =
                        json!(format!("{team}Gi"))
                }
                _ => {}
            }
            let labels = json!({"app": name, "role": role, "pod-template-hash": "h"});
            objects.push(json!({"apiVersion": "apps/v1", "kind": "Deployment",
                "metadata": {"name": name, "namespace": namespace},
                "spec": {"replicas": replicas, "template": {"metadata": {"labels": labels}, "spec": spec}}}));
            let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{name}-h"), "controller": true});
            objects.extend((0..replicas).zip(&mut nodes).map(|(n, node)| {
                let metadata = json!({"name": format!("{name}-h-{n}"), "namespace": namespace, "labels": labels, "ownerReferences": [owner]});
                json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": merged(spec.clone(), json!({"nodeName": node}))})
            }));
        }
    }
    let policy = |name, roles: &[&str], tier| {
        let selector =
            json!({"matchExpressions": [{"key": "role", "operator": "In", "values": roles}]});
        let inject = json!({"nodeSelector": {"tier": tier}, "tolerations": [{"key": "tier", "value": tier}]});
        cluster_policy(name, json!({"match": {"podSelector": selector}, "inject": inject}))
    };
    let policies = [
        policy("batch-on-spot", &["worker", "report"], "spot"),
        policy("caches", &["cache"], "memory"),
        policy("gateways-on-arm", &["gateway"], "arm"),
    ];
    (json!({"items": objects}), json!({"items": policies}))
}

#[test]
fn the_page_of_a_large_cluster_is_readable_on_a_desktop_and_a_phone() {
    let scratch = Scratch::new();
    let (snapshot, policies) = large_cluster();
    let (snapshot, policies) =
        (snapshot.to_string(), scratch.write("policies.json", policies.to_string()));
    let page = plan(&policies, &snapshot, "html");
    let facts: Value = serde_json::from_str(&plan(&policies, &snapshot, "json")).unwrap();
    let count = |which: &dyn Fn(&Value) -> bool| {
        items(&facts["workloads"]).filter(|one| which(one)).count()
    };
    let source = format!("{GROUP}-general-m6i-8xlarge-03-20270104");
    let leaving = count(&|one| items(&one["moves"]).any(|step| step["from"] == source));
    let in_ci =
        count(&|one| text(&one["namespace"]).starts_with("ci") && one["outcome"] != "Unchanged");
    assert!(leaving > 0 && count(&|_| true) == 2000 && items(&facts["pools"]).count() == 26);

    let steps = r##"
        const box = (/** @type {Element} */ it) => it.getBoundingClientRect();
        const overlap = (/** @type {DOMRect} */ a, /** @type {DOMRect} */ b) =>
          a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        const [labels, card] = [all(".column p"), box(one(".diagram"))];
        const names = (/** @type {number} */ column) =>
          [...all(".column")[column].querySelectorAll("p")].map((label) => label.textContent.replace(/ \d+$/, ""));
        const seen = {
          findings: visible(".findings article").map((it) => it.querySelector(".badge").textContent + ": " + it.querySelector("b").textContent),
          sources: new Set(names(0)).size, largest: names(0).includes(SOURCE), middle: names(1).sort(), targets: names(2).length,
          clashes: labels.filter((a) => labels.some((b) => a !== b && overlap(box(a), box(b)))).length,
          outside: labels.map(box).filter((it) => it.left < card.left || it.right > card.right || it.bottom > card.bottom).length,
          legible: labels.every((label) => parseFloat(getComputedStyle(label).fontSize) >= 11) && box(one("svg")).width > 100,
          moving: all(".row .moving").find((cell) => cell.textContent).checkVisibility(),
          overflows: overflows(),
        };
        enter("#filter", "ci");
        seen.word = shown().length;
        enter("#filter", SOURCE);
        seen.leavingByText = shown().length;
        enter("#filter", "no-such-name");
        seen.empty = [shown().length, one("#empty").checkVisibility()];
        one("#clear").click();
        enter("#pool", all("#pool option").find((pool) => pool.text === SOURCE).value);
        seen.leaving = shown().length;
        one("[data-list='1']").click();
        seen.refused = shown().length;
        enter("#finding", "");
        one("#show-affected").click();
        enter("#namespace", "ci");
        const state = () => [one("#namespace").value, shown().length, one("#count").textContent, one("#empty").checkVisibility()];
        seen.picked = state();
        frame.contentWindow.location.href = "elsewhere.html";
        await loaded();
        history.back();
        await loaded();
        return {...seen, afterBack: state()};
    "##.replace("SOURCE", &json!(source).to_string());

    let pending =
        items(&facts["workloads"]).filter(|one| one["outcome"] == "Changed" && one["pending"] != 0);
    let pending = Vec::from_iter(pending.map(|one| text(&one["namespace"])));
    let picked = json!(["ci", 20, "Showing 20 of 2000. Choose All to see 5 more.", false]);
    let expected = json!({
        "findings": [
            "Refused: 14 workloads in 14 namespaces", "Fits nowhere: 13 workloads in 13 namespaces",
            format!("Pods pending: {} workloads in {} namespaces", pending.len(), BTreeSet::from_iter(&pending).len()),
        ],
        "sources": 13, "largest": true, "middle": ["batch-on-spot", "caches", "gateways-on-arm"], "targets": 11,
        "clashes": 0, "outside": 0, "legible": true, "moving": true, "overflows": false,
        "word": in_ci, "leavingByText": leaving, "leaving": leaving, "empty": [0, true], "refused": 14,
        "picked": picked, "afterBack": picked,
    });
    for width in [1280, 375] {
        assert_eq!(visit(&scratch, &page, width, &[], &steps), expected, "at {width} pixels");
    }
}
