//! The CPU and memory managers.

use super::validator::Validator;
use crate::{model::kubelet::go, syntax::Located};

/// The CPU manager or the memory manager.
struct Manager<'a> {
    key: &'static str,
    gate: &'static str,
    default: &'static str,
    /// What its static policy needs, and whether that is there.
    need: &'static str,
    is_met: bool,
    saved: &'a Option<Located<String>>,
}

/// `ValidateKubeletConfiguration`, on `ReservedSystemCPUs`; and `restoreState` in
/// `pkg/kubelet/cm/cpumanager/state/state_checkpoint.go`.
pub fn validate(validator: &mut Validator, reserves_cpu: bool) {
    let listed = validator.text("reservedSystemCPUs");
    if let Some(setting) = &listed {
        let online = validator.machine.cpus.as_deref().and_then(go::cpu_set);
        let highest =
            |ranges: Vec<std::ops::RangeInclusive<u32>>| ranges.iter().map(|it| *it.end()).max();
        match go::cpu_set(&setting.value) {
            None => validator.must_be(setting, "a list of CPUs such as 0-1,4"),
            Some(cpus) if online.is_some() && highest(cpus.clone()) > online.and_then(highest) => {
                validator.reject(
                    setting,
                    "names a CPU that this node lacks",
                    format!("Correct {}.", setting.name),
                );
            }
            Some(_) => {}
        }
        if validator.text("kubeReservedCgroup").or(validator.text("systemReservedCgroup")).is_some()
        {
            let fix = format!("Remove {}, or the reserved cgroups.", setting.name);
            validator.reject(
                setting,
                "stands beside kubeReservedCgroup or systemReservedCgroup",
                fix,
            );
        }
    }
    let has_cpu = listed.is_some() || reserves_cpu;
    let has_memory = validator.flag("reserved-memory").is_some()
        || validator
            .settings
            .configured("reservedMemory")
            .is_some_and(|it| !it.value.items().is_empty());
    let cpu = Manager {
        key: "cpuManagerPolicy",
        gate: "CPUManager",
        default: "none",
        need: "reserved CPU",
        is_met: has_cpu,
        saved: &validator.machine.cpu_policy,
    };
    let memory = Manager {
        key: "memoryManagerPolicy",
        gate: "MemoryManager",
        default: "None",
        need: "reservedMemory",
        is_met: has_memory,
        saved: &validator.machine.memory_policy,
    };
    for Manager { key, gate, default, need, is_met, saved } in [cpu, memory] {
        let setting = validator.get(key);
        let policy = setting.as_ref().map_or(default, |setting| &setting.value);
        if validator.is_off(gate) || validator.managed && setting.is_none() {
            continue;
        }
        if let Some(setting) = &setting
            && policy.eq_ignore_ascii_case("static")
            && !is_met
        {
            let fix = format!("Set {need}, or remove {}.", setting.name);
            validator.reject(setting, &format!("is {policy}, which needs {need}"), fix);
        } else if let Some(saved) = saved.as_ref().filter(|saved| saved.value != policy) {
            let cause =
                format!("{key} is {policy}, but {} was saved under {}", saved.origin, saved.value);
            let fix = format!(
                "Drain the node and delete {}, or go back to {}.",
                saved.origin, saved.value
            );
            let (name, at) =
                setting.as_ref().map_or((key, &saved.origin), |it| (&it.name, &it.origin));
            validator.fail(name, at, &cause, fix);
        }
    }
}
