//! `memory_manager_state`: `pkg/kubelet/cm/memorymanager/state`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{
    Corrupt, Reader,
    checksum::{Nilable, dump_list, dump_map, of_dump},
    verify,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    policyname: String,
    machinestate: Nilable<u32, NumaNode>,
    /// By pod, then by container.
    entries: Nilable<String, BTreeMap<String, Vec<Block>>>,
    checksum: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NumaNode {
    number_of_assignments: i64,
    memory_map: BTreeMap<String, Table>,
    cells: Option<Vec<u32>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Table {
    total: u64,
    system_reserved: u64,
    allocatable: u64,
    reserved: u64,
    free: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Block {
    numa_affinity: Option<Vec<u32>>,
    r#type: String,
    size: u64,
}

pub fn restore(fields: Value, reader: &Reader) -> Result<(), Corrupt> {
    let Some(state) = reader.decode::<State>(fields)? else { return Ok(()) };
    let blocks = |blocks: &Vec<Block>| dump_list(blocks.iter().map(dump_block));
    let dump = format!(
        "(*state.MemoryManagerCheckpoint){{PolicyName:(string){} \
         MachineState:(state.NUMANodeMap){} Entries:(state.ContainerMemoryAssignments){} \
         Checksum:(checksum.Checksum)0}}",
        state.policyname,
        state.machinestate.dump(dump_node),
        state.entries.dump(|containers| dump_map(containers, blocks)),
    );
    verify(of_dump(&dump) == state.checksum)
}

fn dump_node(node: &NumaNode) -> String {
    format!(
        "<*>{{NumberOfAssignments:(int){} MemoryMap:(map[v1.ResourceName]*state.MemoryTable){} \
         Cells:([]int){}}}",
        node.number_of_assignments,
        dump_map(&node.memory_map, dump_table),
        dump_numbers(&node.cells),
    )
}

fn dump_table(Table { total, system_reserved, allocatable, reserved, free }: &Table) -> String {
    format!(
        "<*>{{TotalMemSize:(uint64){total} SystemReserved:(uint64){system_reserved} \
         Allocatable:(uint64){allocatable} Reserved:(uint64){reserved} Free:(uint64){free}}}"
    )
}

fn dump_block(Block { numa_affinity, r#type: kind, size }: &Block) -> String {
    let nodes = dump_numbers(numa_affinity);
    format!("{{NUMAAffinity:([]int){nodes} Type:(v1.ResourceName){kind} Size:(uint64){size}}}")
}

fn dump_numbers(numbers: &Option<Vec<u32>>) -> String {
    numbers.as_ref().map_or("<nil>".into(), dump_list)
}
