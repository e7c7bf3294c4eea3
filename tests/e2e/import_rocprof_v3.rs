//! One run of rocprofv3, in each of its three formats.

use serde_json::{Value, json};

use crate::import_rocprof::{counters, processes, work};
use crate::sandbox::{Go, Sandbox};

const SECRET: &str = "hunter2";

const CSV: [(&str, &str); 6] = [
    (
        "agent_info",
        "Node_Id,Logical_Node_Id,Agent_Type,Cu_Count,Name,Product_Name\n0,0,CPU,8,cpu,cpu\n5,1,GPU,304,gfx942,MI300X\n",
    ),
    (
        "hip_api_trace",
        "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n\
         \"HIP_RUNTIME_API_EXT\",\"hipLaunchKernel\",70,71,2,9000001100,9000001200\n\
         \"HSA_CORE_API\",\"hsa_signal_wait_relaxed\",70,71,4,9000001300,9000003000\n",
    ),
    (
        "marker_api_trace",
        "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n\
         \"MARKER_CORE_RANGE_API\",\"say \"hi\", twice\",70,71,1,9000001000,9000001250\n\
         \"MARKER_CORE_RANGE_API\",\"done\",70,71,5,9000003100,9000003100\n",
    ),
    (
        "kernel_trace",
        "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,\
         VGPR_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z\n\
         \"KERNEL_DISPATCH\",\"Agent 1\",1,3,71,1,\"add(float*, int)\",2,9000001400,9000002400,8,64,1,1,130,4,1\n",
    ),
    (
        "memory_copy_trace",
        "Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n\
         \"MEMORY_COPY\",\"MEMORY_COPY_HOST_TO_DEVICE\",3,\"Agent 0\",\"Agent 1\",3,9000002500,9000002600\n",
    ),
    (
        "counter_collection",
        "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Name,Workgroup_Size,\
         Counter_Name,Counter_Value\n\
         2,1,\"Agent 1\",1,70,71,520,\"add(float*, int)\",64,\"SQ_WAVES\",5.000000\n\
         2,1,\"Agent 1\",1,70,71,520,\"add(float*, int)\",64,\"SQ_WAVES\",7.00000000e+00\n",
    ),
];

/// With `@` for the run's id.
const ROCPD: &str = r#"
CREATE TABLE rocpd_metadata@ (tag, value);
INSERT INTO rocpd_metadata@ VALUES ('schema_version', '3');
CREATE TABLE rocpd_string@ (id, string);
INSERT INTO rocpd_string@ VALUES (1, 'HIP_RUNTIME_API_EXT'), (2, 'hipLaunchKernel'), (3, 'HSA_CORE_API'),
    (4, 'hsa_signal_wait_relaxed'), (5, 'MARKER_CORE_RANGE_API'), (6, 'roctxThreadRangeA'),
    (7, 'MEMORY_COPY_HOST_TO_DEVICE'), (8, 'hunter2');
CREATE TABLE rocpd_info_node@ (id, hostname);
INSERT INTO rocpd_info_node@ VALUES (1, 'hunter2');
CREATE TABLE rocpd_info_process@ (id, pid, command, environment);
INSERT INTO rocpd_info_process@ VALUES (1, 70, '/bin/train --key hunter2', '{"TOKEN": "hunter2", "RANK": "3"}');
CREATE TABLE rocpd_info_thread@ (id, pid, tid);
INSERT INTO rocpd_info_thread@ VALUES (9, 1, 71);
CREATE TABLE rocpd_info_agent@ (id, type, logical_index, name, product_name, extdata);
INSERT INTO rocpd_info_agent@ VALUES (0, 'CPU', 0, 'cpu', 'cpu', '{}'), (5, 'GPU', 1, 'gfx942', 'MI300X', '{"cu_count": 304}');
CREATE TABLE rocpd_info_kernel_symbol@ (id, kernel_name, display_name, arch_vgpr_count);
INSERT INTO rocpd_info_kernel_symbol@ VALUES (11, '_Z3addPfi.kd', 'add(float*, int)', 8);
CREATE TABLE rocpd_event@ (id, category_id, stack_id, correlation_id, extdata);
INSERT INTO rocpd_event@ VALUES (1, 1, 2, 0, '{}'), (2, 3, 4, 0, '{}'), (3, 5, 1, 0, '{"message": "say \"hi\", twice"}'),
    (4, 5, 5, 0, '{"message": "done"}'), (5, NULL, 2, 0, '{}'), (6, NULL, 3, 0, '{}');
CREATE TABLE rocpd_region@ (pid, tid, start, "end", name_id, event_id);
INSERT INTO rocpd_region@ VALUES (1, 9, 9000001100, 9000001200, 2, 1), (1, 9, 9000001300, 9000003000, 4, 2),
    (1, 9, 9000001000, 9000001250, 6, 3);
CREATE TABLE rocpd_track@ (id, pid, tid, name_id);
INSERT INTO rocpd_track@ VALUES (1, 1, 9, 5);
CREATE TABLE rocpd_sample@ (track_id, timestamp, event_id);
INSERT INTO rocpd_sample@ VALUES (1, 9000003100, 4);
CREATE TABLE rocpd_kernel_dispatch@ (pid, tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start, "end",
    workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z, event_id);
INSERT INTO rocpd_kernel_dispatch@ VALUES (1, 9, 5, 11, 1, 1, 3, 9000001400, 9000002400, 64, 1, 1, 130, 4, 1, 5);
CREATE TABLE rocpd_memory_copy@ (pid, tid, start, "end", name_id, src_agent_id, dst_agent_id, size, stream_id, event_id);
INSERT INTO rocpd_memory_copy@ VALUES (1, 9, 9000002500, 9000002600, 7, 0, 5, 4000000, 3, 6);
CREATE TABLE rocpd_info_pmc@ (id, name);
INSERT INTO rocpd_info_pmc@ VALUES (20, 'SQ_WAVES'), (21, 'GRBM_COUNT');
CREATE TABLE rocpd_pmc_event@ (event_id, pmc_id, value);
INSERT INTO rocpd_pmc_event@ VALUES (5, 20, 5.0), (5, 20, 7.0);"#;

/// With its keys sorted, so that the records come before their names.
fn process_json() -> Value {
    let handle = |handle: u64| json!({"handle": handle});
    let record = |kind: u32, operation: u32, id: u32, start: u64, end: u64| {
        json!({"kind": kind, "operation": operation, "correlation_id": {"internal": id, "external": 0}, "thread_id": 71,
            "start_timestamp": 9_000_000_000 + start, "end_timestamp": 9_000_000_000 + end, "stream_id": handle(3)})
    };
    let (mut kernel, mut copy) = (record(0, 0, 2, 1400, 2400), record(4, 1, 3, 2500, 2600));
    kernel["dispatch_info"] = json!({"agent_id": handle(u64::MAX), "queue_id": handle(1), "kernel_id": 11,
        "dispatch_id": 1, "workgroup_size": {"x": 64, "y": 1, "z": 1}, "grid_size": {"x": 130, "y": 4, "z": 1}});
    (copy["src_agent_id"], copy["dst_agent_id"], copy["bytes"]) = (handle(7), handle(u64::MAX), json!(4_000_000));
    let values = [5.0, 7.0].map(|value| json!({"counter_id": handle(20), "value": value}));
    json!({
        "metadata": {"pid": 70, "node": {"hostname": SECRET}, "command": ["/bin/train", SECRET]},
        "agents": [
            {"id": handle(7), "type": 1, "logical_node_id": 0},
            {"id": handle(u64::MAX), "type": 2, "logical_node_id": 1, "cu_count": 304, "name": "gfx942", "product_name": "MI300X"},
        ],
        "counters": [{"id": handle(20), "name": "SQ_WAVES"}],
        "strings": {
            "buffer_records": [
                {"kind": "KERNEL_DISPATCH", "operations": []},
                {"kind": "HIP_RUNTIME_API_EXT", "operations": ["hipFree", "hipLaunchKernel"]},
                {"kind": "HSA_CORE_API", "operations": ["hsa_signal_wait_relaxed"]},
                {"kind": "MARKER_CORE_RANGE_API", "operations": ["roctxMarkA", "roctxThreadRangeA"]},
                {"kind": "MEMORY_COPY", "operations": ["MEMORY_COPY_NONE", "MEMORY_COPY_HOST_TO_DEVICE"]},
            ],
            "marker_api": [{"key": 1, "value": "say \"hi\", twice"}, {"key": 5, "value": "done"}],
        },
        "kernel_symbols": [
            {"kernel_id": 11, "kernel_name": "_Z3addPfi.kd", "formatted_kernel_name": "add(float*, int)", "arch_vgpr_count": 8},
        ],
        "callback_records": {"counter_collection": [{"thread_id": 71, "dispatch_data": kernel, "records": values}]},
        "buffer_records": {
            "kernel_dispatch": [kernel],
            "hip_api": [record(1, 1, 2, 1100, 1200)],
            "hsa_api": [record(2, 0, 4, 1300, 3000)],
            "marker_api": [record(3, 1, 1, 1000, 1250), record(3, 0, 5, 3100, 3100)],
            "memory_copy": [copy],
            "scratch_memory": [],
        },
    })
}

/// In rocprofv3's own order.
fn json_text() -> String {
    let process = process_json();
    let keys = ["metadata", "agents", "counters", "strings", "kernel_symbols", "callback_records", "buffer_records"];
    let fields = keys.map(|key| format!("\"{key}\":{}", process[key]));
    format!("{{\"rocprofiler-sdk-tool\":[{{{}}}]}}", fields.join(","))
}

fn write_csv(sandbox: &Sandbox, prefix: &str, edit: impl Fn(&str) -> String) {
    CSV.iter().for_each(|(kind, table)| _ = sandbox.write(&format!("{prefix}_{kind}.csv"), edit(table)));
}

#[test]
fn csv_json_and_rocpd_give_the_same_run_alone_and_together() {
    let sandbox = Sandbox::new();
    write_csv(&sandbox, "csv/70", str::to_owned);
    write_csv(&sandbox, "all/converted/out", str::to_owned);
    sandbox.write("all/70_results.json", json_text());
    sandbox.write(
        "sorted.json",
        serde_json::to_string_pretty(&json!({"rocprofiler-sdk-tool": [process_json()]})).unwrap(),
    );
    sandbox.sql("all/70_results.db", &ROCPD.replace('@', "_0a_1b"));
    for input in ["csv", "all/70_results.json", "sorted.json", "all/70_results.db", "all"] {
        let bytes = if input == "csv" { "" } else { "4.000" };
        let expected = ["400|1000|3||3|add(float*, int)", &format!("1500|100||{bytes}|3|[CUDA memcpy Host-to-Device]")];
        assert_eq!(work(&sandbox, input), expected, "{input}");
        let details = sandbox.columns(&format!("{input} -r gpu_trace"), &["GrdY", "BlkX", "Reg/Trd", "Device"]);
        assert_eq!(details, ["4|64|8|MI300X (1)", "|||MI300X (1)"], "{input}");
        let ranges = sandbox.columns(&format!("{input} -r range_gpu"), &["Range", "Total Proj Time (ns)"]);
        assert_eq!(ranges, [":say \"hi\", twice|1000"], "{input}");
        assert_eq!(counters(&sandbox, input), ["SQ_WAVES|1|12"], "{input}");
        assert_eq!(processes(&sandbox, input), ["70: 1 1 2"], "{input}");
        // The wait overlaps the kernel that was measured, and still counts.
        assert_eq!(sandbox.columns(&format!("{input} -r cuda_api_sum"), &["Total Time (ns)"]), ["1700", "100"]);
        let info = sandbox.info_of(input);
        assert_eq!((info.count("ranges"), info.count("marks"), info.health()), (1, 1, String::new()), "{input}");
        assert_eq!(info.processes()[0]["devices"][0]["multiprocessors"], 304, "{input}");
    }
    sandbox.gpu_prof("export all --sink jsonl -o all.jsonl").go().exits(0);
    let layers: Vec<_> = sandbox.json_lines("all.jsonl").iter().filter_map(|row| row.get("layer").cloned()).collect();
    assert_eq!(layers, ["runtime", "driver"]);
}

#[test]
fn of_the_host_and_its_environment_only_the_rank_is_taken() {
    let sandbox = Sandbox::new();
    sandbox.write("run/70_results.json", json_text());
    sandbox.sql("run/70_results.db", &ROCPD.replace('@', ""));
    for input in ["run", "run/70_results.json"] {
        let info = sandbox.info_of(input);
        assert_eq!(info.processes()[0]["command"], json!(["train"]));
        assert!(!info.0.to_string().contains(SECRET));
    }
    assert_eq!(sandbox.info_of("run").processes()[0]["rank"], 3);
}

#[test]
fn equal_pids_of_two_hosts_or_two_runs_are_two_processes() {
    let sandbox = Sandbox::new();
    for (prefix, clock) in
        [("hosts/a/70", "900000"), ("hosts/b/70", "900001"), ("runs/x", "900000"), ("runs/y", "990000")]
    {
        write_csv(&sandbox, prefix, |table| table.replace("900000", clock));
    }
    sandbox.sql("merged.db", &ROCPD.replace('@', "_a"));
    sandbox.sql("merged.db", &ROCPD.replace('@', "_b").replace("900000", "900001"));
    for input in ["hosts", "runs", "merged.db"] {
        assert_eq!(processes(&sandbox, input), ["70: 1 1 2"; 2], "{input}");
        assert_eq!(counters(&sandbox, input), ["SQ_WAVES|2|12"], "{input}");
    }
}

#[test]
fn csv_that_was_converted_from_rocpd_is_divided_by_the_ids_of_its_runs() {
    let sandbox = Sandbox::new();
    for (kind, table) in &CSV[1..] {
        let (header, rows) = table.split_once('\n').unwrap();
        let of_run = |id: &str| rows.lines().map(|row| format!("{id},{row}\n")).collect::<String>();
        let first = if *kind == "counter_collection" { "Pid" } else { "Guid" };
        let converted = format!("{first},{header}\n{}{}", of_run("0a-1b"), of_run("0c-1d"));
        sandbox.write(&format!("run/converted/out_{kind}.csv"), converted);
    }
    sandbox.sql("run/70_results.db", &ROCPD.replace('@', "_0a_1b"));
    assert_eq!(processes(&sandbox, "run"), ["70: 1 1 2"; 2]);
    assert_eq!(counters(&sandbox, "run"), ["SQ_WAVES|2|12"]);
}

#[test]
fn files_that_an_earlier_run_of_the_same_name_left_stay_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("run/out_hip_api_trace.csv", CSV[1].1);
    sandbox.write("run/out_kernel_trace.csv", CSV[3].1.replace(",71,", ",81,").replace("900000", "1900000"));
    assert_eq!(processes(&sandbox, "run"), ["70: 0 0 2", "0: 1 0 0"]);
}

#[test]
fn renamed_files_are_joined_by_their_threads_and_times() {
    let sandbox = Sandbox::new();
    CSV.iter().enumerate().for_each(|(index, (_, table))| _ = sandbox.write(&format!("run/sheet{index}"), table));
    assert_eq!(processes(&sandbox, "run"), ["70: 1 1 2"]);
    assert_eq!(sandbox.info_of("run").health(), "");
}

#[test]
fn counters_without_times_keep_their_launches_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("counters.csv", CSV[5].1.replacen("2,1,", "1,9,", 1));
    assert_eq!(sandbox.columns("counters.csv -r counters_trace", &["Grid", "SQ_WAVES"]), ["9x1x1|5", "9x1x1|7"]);
    assert_eq!(sandbox.info_of("counters.csv").count("kernels"), 0);
    sandbox.gpu_prof("stats counters.csv").go().exits(0).says("No times are known for 2 launches");
}

#[test]
fn a_garbled_row_or_record_costs_only_itself() {
    let sandbox = Sandbox::new();
    let (header, row) = CSV[3].1.trim_end().split_once('\n').unwrap();
    let rows = [header, row, &row[..50], &row.replace("9000001400", "n/a?"), &format!("{row},5"), row, &row[..70]];
    sandbox.write("kernels.csv", rows.join("\n"));
    assert_eq!(sandbox.info_of("kernels.csv").count("kernels"), 2);
    sandbox.gpu_prof("stats kernels.csv").go().exits(0).says("4 lines could not be understood (the first is line 3)");

    let whole = json_text();
    sandbox.write("cut.json", &whole[..whole.find("\"memory_copy\"").unwrap() + 40]);
    assert_eq!(processes(&sandbox, "cut.json"), ["70: 1 0 2"]);
    sandbox.gpu_prof("stats cut.json").go().exits(0).says("cut short");
    sandbox.write("garbled.json", whole.replace("\"end_timestamp\":9000001250", "\0\0"));
    let info = sandbox.info_of("garbled.json");
    assert_eq!((info.count("ranges"), info.count("marks"), info.health()), (0, 1, "damaged".to_owned()));
    // The last of its list, so that the next record is of another.
    sandbox.write("last.json", whole.replace("\"end_timestamp\":9000003000", "\0\0"));
    let info = sandbox.info_of("last.json");
    assert_eq!(["calls", "marks", "kernels"].map(|kind| info.count(kind)), [1, 1, 1]);
    let dispatches = whole.find("\"kernel_dispatch\":").unwrap();
    sandbox.write(
        "last.json",
        whole[..dispatches].to_owned() + &whole[dispatches..].replacen("\"end_timestamp\":9000002400", "\0\0", 1),
    );
    assert_eq!(sandbox.columns("last.json -r kernels", &["Name"]), ["add(float*, int)"]);
    sandbox.write("cut.json", &whole[..100]);
    sandbox.gpu_prof("stats cut.json").go().exits(1).says("nothing of it could be read");
}

#[test]
fn what_is_not_read_is_said() {
    let sandbox = Sandbox::new();
    let allocation = "CREATE TABLE rocpd_memory_allocate (size); INSERT INTO rocpd_memory_allocate VALUES (1), (2);";
    sandbox.sql("now.db", &(ROCPD.replace('@', "") + allocation));
    sandbox.gpu_prof("stats now.db").go().exits(0).says("has 2 allocation records, which gpu-prof does not read");
    let later = ROCPD.replace('@', "").replace("'3')", "'4.1.0')");
    sandbox.sql("alike.db", &later);
    sandbox.gpu_prof("stats alike.db").go().exits(0).says("version 4.1.0 of rocpd's schema");
    sandbox.sql("other.db", &later.replace(" start,", " start_id,"));
    sandbox.gpu_prof("stats other.db").go().exits(1).says("version 4.1.0").says("rocpd convert");
    sandbox.sql("old.rpd", "CREATE TABLE rocpd_op (id)");
    sandbox.gpu_prof("stats old.rpd").go().exits(1).says("not those of rocprofv3");
}
