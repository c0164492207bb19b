//! The node that one NodePool would launch, and whether a pod's own rules allow it.

use std::collections::BTreeSet;

use super::attempts::{Attempts, LaunchAttempt};
use super::reason::NodePoolReason;
use super::values::{AllowedLabels, LabelValues};
use crate::placement::karpenter::{
    ALIASES, ARCH_LABEL, CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, NODE_POOL_LABEL, OS_LABEL,
    Unsupported, ZONE_LABEL, normalized,
};
use crate::placement::{Effect, HOSTNAME_LABEL, Operator, Placement, Requirement, Taint, Text};
use crate::state::NodePool;

/// The labels for which every instance type has a value.
const ALWAYS_SET: [&str; 5] =
    [ARCH_LABEL, OS_LABEL, CAPACITY_TYPE_LABEL, ZONE_LABEL, INSTANCE_TYPE_LABEL];

/// The host name of a node that does not exist yet. It is not a valid one, so no pod can name it.
pub(super) const NEW_HOST: &str = "(new)";

/// A NodePool with its labels and requirements merged.
pub(super) struct NodeTemplate<'s> {
    pub pool: &'s NodePool,
    allowed: AllowedLabels,
}

impl<'s> NodeTemplate<'s> {
    pub fn new(pool: &'s NodePool) -> Self {
        let mut allowed = AllowedLabels::new(&pool.labels, pool.requirements.iter());
        allowed.add(HOSTNAME_LABEL, LabelValues::only([NEW_HOST]));
        if pool.is_karpenters {
            let class = &pool.node_class;
            let class_label = format!("{}/{}", class.group, class.kind.to_lowercase());
            allowed.add(&class_label, LabelValues::only([class.name.clone()]));
            allowed.add(NODE_POOL_LABEL, LabelValues::only([pool.name.clone()]));
            allowed.add("karpenter.sh/registered", LabelValues::only(["true"]));
            allowed.add("karpenter.sh/initialized", LabelValues::only(["true"]));
        }
        for key in ALWAYS_SET {
            // A pool that lists its values knows better than this model which ones exist.
            let is_listed = matches!(allowed.0.get(key), Some(LabelValues::Only(_)));
            if !is_listed && (pool.is_karpenters || key != CAPACITY_TYPE_LABEL) {
                let offered = pool.provider().values(key);
                allowed.add(
                    key,
                    offered.map_or(LabelValues::ANY, |all| LabelValues::only(all.iter().copied())),
                );
            }
        }
        Self { pool, allowed }
    }

    /// Why the pool launches nothing for any pod.
    pub fn own_reasons(&self) -> impl Iterator<Item = NodePoolReason> {
        let pool = self.pool;
        let is_absent = |key: &&str| self.allowed.0.get(*key).is_some_and(LabelValues::is_absent);
        let valueless = ALWAYS_SET.into_iter().filter(is_absent);
        (pool.is_terminating.then_some(NodePoolReason::Terminating).into_iter())
            .chain(pool.not_ready.clone().map(NodePoolReason::NotReady))
            .chain(pool.is_static.then_some(NodePoolReason::Static))
            .chain(valueless.map(|key| NodePoolReason::NoInstanceType(key.into())))
    }

    /// The pool's taints that keep the pod off.
    pub fn barring_taints(&self, attempts: &Attempts) -> impl Iterator<Item = &'s Taint> {
        let taints = self.pool.taints.iter();
        taints
            .filter(|taint| taint.effect != Effect::PreferNoSchedule && !attempts.tolerates(taint))
    }

    /// The `PreferNoSchedule` taints, on which Karpenter gives in only when it has dropped all else.
    fn discouraging_taints(&self, attempts: &Attempts) -> impl Iterator<Item = &'s Taint> {
        let taints = self.pool.taints.iter();
        taints
            .filter(|taint| taint.effect == Effect::PreferNoSchedule && !attempts.tolerates(taint))
    }

    /// Why Karpenter does not look at the pod at all.
    pub fn ignoring_reasons(
        &self,
        placement: &Placement,
        attempts: &Attempts,
    ) -> Vec<NodePoolReason> {
        if !self.pool.is_karpenters {
            return Vec::new();
        }
        let mut found = self.pool.provider().unsupported(placement);
        // Karpenter accepted the pool, so a label in it is one that a newer version knows.
        found.retain(|one| match one {
            Unsupported::RestrictedLabel(key) => {
                key == HOSTNAME_LABEL || !self.pool.requirements.iter().any(|own| own.key == *key)
            }
            _ => true,
        });
        let first = attempts.of_karpenter().first();
        let pools = first.and_then(|attempt| attempt.allowed.0.get(NODE_POOL_LABEL));
        let opted_out =
            pools.is_some_and(LabelValues::is_absent).then_some(NodePoolReason::OptedOut);
        found.into_iter().map(NodePoolReason::Ignored).chain(opted_out).collect()
    }

    /// The attempts that would get the pod a node of this pool that it can use.
    pub fn passing<'a>(&self, attempts: &'a Attempts) -> impl Iterator<Item = &'a LaunchAttempt> {
        self.made(attempts)
            .iter()
            .filter(|attempt| attempt.pin.is_none() && self.label_reasons(attempt).next().is_none())
    }

    /// Why the pod's selector and node affinity rule out the pool, in the term that comes closest.
    pub fn selection_reasons(&self, attempts: &Attempts) -> Vec<NodePoolReason> {
        if self.passing(attempts).next().is_some() {
            return Vec::new();
        }
        let reasons = |attempt: &LaunchAttempt| -> Vec<_> { self.label_reasons(attempt).collect() };
        let launches = |found: &Vec<NodePoolReason>| {
            !found.is_empty()
                && found.iter().all(|one| matches!(one, NodePoolReason::Contradiction(_)))
        };
        if let Some(in_vain) = self.made(attempts).iter().map(reasons).find(launches) {
            return in_vain;
        }
        // Of terms that come equally close the last is taken, since no preference can get in its way.
        let closest = attempts.required.iter().enumerate().rev();
        let closest = closest.map(|(at, attempt)| (at, reasons(attempt), &attempt.pin));
        let Some((at, mut found, pin)) = closest.min_by_key(|(_, found, _)| found.len()) else {
            return Vec::new();
        };
        found.extend(pin.clone().map(NodePoolReason::NamedNode));
        if self.pool.is_karpenters && at + 1 < attempts.required.len() {
            let with_preference = attempts.of_karpenter().get(at).into_iter().flat_map(reasons);
            let mut changes = with_preference.map(|one| one.change());
            if changes.any(|change| !found.iter().any(|old| old.change() == change)) {
                found.push(NodePoolReason::Preference);
            }
            found.extend(self.discouraging_taints(attempts).cloned().map(NodePoolReason::Taint));
        }
        found
    }

    /// The attempts in which the autoscaler considers this pool.
    fn made<'a>(&self, attempts: &'a Attempts) -> &'a [LaunchAttempt] {
        if !self.pool.is_karpenters {
            &attempts.required
        } else if self.discouraging_taints(attempts).next().is_some() {
            attempts.required.last().map_or(&[], std::slice::from_ref)
        } else {
            attempts.of_karpenter()
        }
    }

    fn label_reasons(&self, attempt: &LaunchAttempt) -> impl Iterator<Item = NodePoolReason> {
        attempt.allowed.0.iter().filter_map(|(key, wanted)| {
            let offered = self.allowed.0.get(key);
            let is_open = offered.is_none() && self.is_left_to_instance_types(key);
            let left =
                offered.map_or_else(|| wanted.clone(), |offered| offered.intersection(wanted));
            let is_compatible = match offered {
                None => is_open || wanted.allows_absence(),
                Some(_) if !left.is_absent() => true,
                Some(offered) => {
                    wanted.allows_absence()
                        && offered.allows_absence()
                        && !ALWAYS_SET.contains(&key.as_str())
                }
            };
            // Only Karpenter makes up a label that the pool does not mention.
            let is_unlabelled =
                left.is_absent() || offered.is_none() && !is_open && !self.pool.is_karpenters;
            let is_useless = is_unlabelled && attempt.needed.contains(key);
            if !is_compatible || is_useless && !self.pool.is_karpenters {
                let offers = offered.map(|offered| offered.requirements(key)).unwrap_or_default();
                return Some(NodePoolReason::Label {
                    key: key.clone(),
                    needs: wanted.requirements(key),
                    offers,
                });
            }
            let contradiction = || is_useless.then(|| NodePoolReason::Contradiction(key.clone()));
            self.too_few_values(key, &left).or_else(contradiction)
        })
    }

    fn is_left_to_instance_types(&self, key: &str) -> bool {
        self.pool.provider().is_well_known(key)
            && (self.pool.is_karpenters || !key.starts_with("karpenter."))
    }

    /// Karpenter counts all the values of each instance type that is left. A type has several zones,
    /// capacity types and so on, so a pod that picks one of those takes none away.
    fn too_few_values(&self, key: &Text, left: &LabelValues) -> Option<NodePoolReason> {
        let LabelValues::Only(left) = left else { return None };
        let has_one_per_type =
            |key: &str| key == ARCH_LABEL || key.contains("/instance-") || key.contains("/sku-");
        // Fewer instance types leave no more families, categories and so on.
        let is_narrowed =
            |own: &str| has_one_per_type(own) && (own == key || key == INSTANCE_TYPE_LABEL);
        let narrowed =
            self.pool.requirements.iter().filter(|own| is_narrowed(normalized(&own.key)));
        let min_values = narrowed.filter_map(|own| own.unknown.get("minValues")?.as_u64()).max()?;
        ((left.len() as u64) < min_values).then(|| NodePoolReason::MinValues {
            key: key.clone(),
            min_values,
            left: left.len(),
        })
    }

    /// The labels that a node launched for this attempt may have, for the scheduler's filters.
    /// `asked` are further labels that the filters will read.
    pub fn open_labels(&self, attempt: &LaunchAttempt, asked: &BTreeSet<&str>) -> Vec<Requirement> {
        let mut allowed = self.allowed.clone();
        for key in asked.iter().filter(|key| self.is_left_to_instance_types(key)) {
            allowed.add(key, LabelValues::ANY);
        }
        attempt.allowed.0.iter().for_each(|(key, values)| allowed.add(key, values.clone()));
        let aliases = ALIASES.iter().filter_map(|&(alias, key)| Some((alias, allowed.0.get(key)?)));
        let all = allowed.0.iter().map(|(key, values)| (key.as_str(), values)).chain(aliases);
        let requirements = all.flat_map(|(key, values)| {
            let exists =
                (!values.is_absent()).then(|| Requirement::new(key, Operator::Exists, [""; 0]));
            values.requirements(key).into_iter().chain(exists)
        });
        requirements.collect()
    }
}
