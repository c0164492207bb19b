//! Keeps the cluster's namespaces, with only those of their annotations that some policy reads.
//!
//! When the policies come to read others, the namespaces are read again. Until that is done, each
//! review fetches its own namespace, so no pod is decided without an annotation.

use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use tokio::time::sleep;

use super::lookup::Lookup;
use super::objects::Objects;
use super::watch::Store;
use crate::admission::Missing;
use crate::policy::{AnnotationKeys, PolicySet};
use crate::state::Namespace;

const CHECK_EVERY: Duration = Duration::from_millis(200);

pub(super) struct NamespaceStore {
    pub objects: Objects<Namespace>,
    pub policies: Arc<ArcSwapOption<PolicySet>>,
    pub lookup: Lookup,
}

impl NamespaceStore {
    fn cut_down(&self, mut namespace: Namespace) -> Namespace {
        let (set, none) = (self.policies.load(), AnnotationKeys::default());
        namespace.keep_annotations(set.as_ref().map_or(&none, |set| set.annotation_keys()));
        namespace
    }

    /// Reads one namespace again, and says whether that worked.
    async fn refresh(&self, outdated: &Arc<Namespace>) -> bool {
        let missing = Missing { namespace: Some(outdated.name.clone()), ..Missing::default() };
        let Some(fetched) = self.lookup.fetch(&missing).await.namespace else { return false };
        // What the watch has brought meanwhile may be newer.
        let state = self.objects.state();
        if state.shared_namespace(&outdated.name).is_some_and(|now| Arc::ptr_eq(now, outdated)) {
            self.objects.insert(self.cut_down(Arc::unwrap_or_clone(fetched)));
        }
        true
    }
}

impl Store for NamespaceStore {
    type List = Vec<Arc<Namespace>>;

    fn add_to_list(&self, list: &mut Self::List, json: &str) -> serde_json::Result<()> {
        serde_json::from_str(json).map(|it| list.push(self.objects.shared(self.cut_down(it))))
    }

    fn replace(&self, list: Self::List) {
        self.objects.replace(list);
    }

    fn put(&self, json: &str) -> serde_json::Result<()> {
        serde_json::from_str(json).map(|it| self.objects.insert(self.cut_down(it)))
    }

    fn remove(&self, json: &str) -> serde_json::Result<()> {
        self.objects.remove(json)
    }

    /// Only a cluster policy causes a list. An `UsherPolicy` has just its own namespace read again,
    /// so that no tenant can keep the watch from following the others.
    async fn until_outdated(&self) {
        let mut checked = Weak::new();
        loop {
            sleep(CHECK_EVERY).await;
            let set = self.policies.load_full();
            let Some(set) = set.filter(|set| checked.as_ptr() != Arc::as_ptr(set)) else {
                continue;
            };
            let mut outdated = Vec::new();
            for namespace in self.objects.state().namespaces() {
                let wanted = set.annotation_keys().version(&namespace.name);
                match namespace.kept_for {
                    Some(kept) if kept.everywhere != wanted.everywhere => return,
                    Some(kept) if kept != wanted => outdated.push(namespace.clone()),
                    _ => {}
                }
            }
            checked = Arc::downgrade(&{ set });
            for namespace in outdated {
                if !self.refresh(&namespace).await {
                    checked = Weak::new();
                }
            }
        }
    }
}
