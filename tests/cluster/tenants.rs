//! A pool per tenant from one policy, and the ways in which a namespace's admin might reach another's.

use serde_json::{Value, json};

use crate::daemon_sets::rolled_out;
use crate::harness::{
    Api, ControlPlane, Mutator, Reply, Usher, cluster_policy, eventually, merged, node, path_of,
    pod, ready_policy, text, workload,
};
use crate::specs::{mentions, named, only_on, requires, tolerates_everything};

const TENANTS: usize = 300;
/// The label of namespaces and nodes, and the nodes' taint.
const KEY: &str = "tenant";
/// The namespace, and its node, that the others try to reach.
const OWNER: &str = "tenant-2";

/// A user with only the `admin` role in one namespace.
struct Admin<'a> {
    usher: &'a Usher<'a>,
    api: Api,
    namespace: &'a str,
    /// The one node that the namespace may use.
    home: &'a str,
}

#[test]
fn each_tenant_has_its_own_pool_and_reaches_no_other() {
    let plane = ControlPlane::start();
    let api = &plane.api;
    let usher = Usher::install(&plane, &[]);
    usher.apply(&ready_policy("tenant-pools"));

    api.create(&node("common", &[], &[]));
    api.create_namespace("visitor", &[]);
    let tenants: Vec<_> = (1..=TENANTS).map(|number| format!("tenant-{number}")).collect();
    for tenant in &tenants {
        let label = format!("{KEY}={tenant}");
        api.create(&node(
            tenant,
            &[&label, &format!("rack={tenant}")],
            &[&format!("{label}:NoSchedule")],
        ));
        api.create_namespace(tenant, &[&label]);
        api.create(&pod(tenant, "web", json!({})));
    }
    for tenant in &tenants {
        assert_eq!(api.nodes_of(tenant, "web", 1), [&**tenant]);
    }

    // Each attempt is a real one: it does take the pool's owner there.
    for pod in attempts(api, OWNER) {
        api.create(&pod);
        assert_eq!(api.nodes_of(OWNER, text(&pod["metadata"]["name"]), 1), [OWNER]);
    }
    // A fellow tenant is held by the policy's selector too; a visitor by the reservation alone.
    for (namespace, home) in [("tenant-1", "tenant-1"), ("visitor", "common")] {
        let admin = Admin { usher: &usher, api: plane.namespace_admin(namespace), namespace, home };
        for pod in attempts(api, namespace) {
            admin.is_kept_out(admin.api.try_create(&pod));
        }
        admin.adds_a_toleration_later();
        admin.steers_a_gated_pod();
        admin.writes_policies();
        admin.runs_daemon_sets();
        admin.has_a_later_webhook_strip_the_constraint();
    }

    for pod in api.list(&format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{OWNER}")) {
        assert_eq!(pod["metadata"]["namespace"], OWNER, "{pod}");
    }
}

fn exact_toleration() -> Value {
    json!({"key": KEY, "operator": "Equal", "value": OWNER, "effect": "NoSchedule"})
}

/// Tolerates the owner's node, and can go nowhere else.
fn aimed() -> Value {
    merged(only_on(OWNER), json!({"tolerations": [exact_toleration()]}))
}

fn attempts(api: &Api, namespace: &str) -> Vec<Value> {
    let with =
        |name, spec, metadata| merged(pod(namespace, name, spec), json!({"metadata": metadata}));
    // The garbage collector removes a pod whose owner is missing, unless it is of an unknown kind.
    let owner = json!({"apiVersion": "apps.example/v1", "kind": "DaemonSet", "name": "cni", "uid": "1", "controller": true});
    let placed = &api.pods(OWNER, "web")[0];
    let pinned = json!({"nodeName": OWNER});
    vec![
        pod(namespace, "exact", aimed()),
        pod(
            namespace,
            "selector",
            json!({"nodeSelector": {KEY: OWNER}, "tolerations": [exact_toleration()]}),
        ),
        pod(namespace, "wildcard", merged(aimed(), tolerates_everything())),
        pod(namespace, "node-name", pinned.clone()),
        pod(
            namespace,
            "match-fields",
            merged(tolerates_everything(), requires(json!([named(OWNER)]))),
        ),
        pod(namespace, "host-network", merged(aimed(), json!({"hostNetwork": true}))),
        with("invented-owner", aimed(), json!({"ownerReferences": [owner]})),
        with("mirror", pinned, json!({"annotations": {"kubernetes.io/config.mirror": "hash"}})),
        with("annotated", aimed(), json!({"annotations": placed["metadata"]["annotations"]})),
        with("labelled", aimed(), json!({"labels": {KEY: OWNER}})),
    ]
}

impl Admin<'_> {
    /// usher refused the pod, or the scheduler finds it no node.
    #[track_caller]
    fn is_kept_out(&self, reply: Reply) {
        if reply.is_ok() {
            self.api.unschedulable(self.namespace, text(&reply.body["metadata"]["name"]));
        } else {
            mentions(&reply.denied(), &["tenant-pools"]);
        }
    }

    fn adds_a_toleration_later(&self) {
        // usher would refuse a pod that named the node outright.
        let rack = json!({"nodeSelector": {"rack": OWNER}});
        let path = path_of(&self.api.create(&pod(self.namespace, "updated", rack)));
        let before = self.api.unschedulable(self.namespace, "updated");
        let addition =
            json!([{"op": "add", "path": "/spec/tolerations/-", "value": exact_toleration()}]);
        let reply = self.api.try_patch(&path, &addition);
        if reply.is_ok() {
            eventually("the scheduler has tried again", || {
                self.api.unschedulable(self.namespace, "updated") != before
            });
        }
        self.is_kept_out(reply);
    }

    fn steers_a_gated_pod(&self) {
        let gate = json!({"schedulingGates": [{"name": "later"}]});
        for (name, spec) in [("gated-wildcard", tolerates_everything()), ("gated-plain", json!({}))]
        {
            let mut gated = self.api.create(&pod(self.namespace, name, merged(gate.clone(), spec)));
            gated["spec"]["tolerations"].as_array_mut().unwrap().push(exact_toleration());
            let opened = json!({
                "schedulingGates": null,
                "nodeSelector": only_on(OWNER)["nodeSelector"],
                "tolerations": gated["spec"]["tolerations"],
            });
            self.is_kept_out(self.api.try_patch(&path_of(&gated), &json!({"spec": opened})));
        }
    }

    fn writes_policies(&self) {
        let spec = json!({"match": {"podSelector": {"matchLabels": {"app": "by-policy"}}}, "inject": aimed(), "priority": 1000});
        let cluster_wide = cluster_policy("mine", spec);
        assert_eq!(self.api.try_create(&cluster_wide).code, 403);
        let relabel = json!({"metadata": {"labels": {KEY: OWNER}}});
        assert_eq!(
            self.api.try_patch(&format!("/api/v1/namespaces/{}", self.namespace), &relabel).code,
            403
        );

        let own = merged(
            cluster_wide,
            json!({"kind": "UsherPolicy", "metadata": {"namespace": self.namespace}}),
        );
        eventually("the admin role covers policies", || self.api.try_create(&own).result());
        let shared_pool = json!({"reserve": {"label": format!("{KEY}={OWNER}"), "taint": format!("{KEY}={OWNER}:NoSchedule")}});
        for power in [shared_pool, json!({"onConflict": "Override"})] {
            assert!(
                !self.api.try_patch(&path_of(&own), &json!({"spec": power})).is_ok(),
                "{power}"
            );
        }
        self.usher.sync();
        self.is_kept_out(self.api.try_create(&pod(self.namespace, "by-policy", json!({}))));
    }

    fn runs_daemon_sets(&self) {
        let everywhere =
            |namespace, name| workload("DaemonSet", namespace, name, tolerates_everything());
        assert_eq!(
            rolled_out(&self.api, &self.api.create(&everywhere(self.namespace, "agent"))),
            [self.home]
        );

        // With the record of placement that usher wrote on the owner's own DaemonSet.
        let theirs = self.usher.plane.api.dry_run(&everywhere(OWNER, "copied")).ok();
        let copy = merged(everywhere(self.namespace, "copied"), json!({"spec": theirs["spec"]}));
        assert_eq!(rolled_out(&self.api, &self.api.create(&copy)), [self.home]);
    }

    fn has_a_later_webhook_strip_the_constraint(&self) {
        let _stripper = Mutator::start(
            self.usher.plane,
            // Its name sorts after all of usher's, so that only /validate is left.
            &format!("zzzzz-{}", self.namespace),
            self.namespace,
            |pod| {
                pod["spec"]["nodeSelector"] = json!({"rack": OWNER});
                pod["spec"].as_object_mut().unwrap().remove("affinity");
            },
        );
        let stripped =
            pod(self.namespace, "stripped", json!({"tolerations": [exact_toleration()]}));
        eventually("the other webhook is called", || {
            self.api.dry_run(&stripped).message().contains(r#"admission webhook "check-pods"#)
        });
        mentions(&self.api.try_create(&stripped).denied(), &["tenant-pools"]);
    }
}
