//! nsswitch
