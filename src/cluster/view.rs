//! The cluster at one moment, for the tasks that write to it.

use std::sync::Arc;

use crate::policy::PolicySet;
use crate::state::{Installation, State};

pub(super) struct View {
    pub set: Arc<PolicySet>,
    pub state: Arc<State>,
    pub installation: Arc<Installation>,
}

/// Gives `None` until every watch has listed.
pub(super) type CurrentView = Arc<dyn Fn() -> Option<View> + Send + Sync>;
