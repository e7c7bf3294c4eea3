//! How near operators come to the GPU's limit.

use serde_json::{Value, json};

use crate::sandbox::{Go, Sandbox, checkout};

/// Real recordings of `counted_flops.py`, with what `torch.utils.flop_counter` gave for a forward pass and for a step.
const COUNTED: [(&str, f64, f64); 2] =
    [("transformer", 893_353_197_568.0, 2_662_879_723_520.0), ("resnet", 523_415_584_768.0, 1_555_140_968_448.0)];

#[test]
fn flops_from_shapes_are_those_that_pytorch_counts() {
    for (model, forward, whole) in COUNTED {
        let sandbox = Sandbox::new();
        sandbox.write(
            "t.gpuprof",
            std::fs::read(checkout().join(format!("tests/planted/{model}-shapes.gpuprof"))).unwrap(),
        );
        let of_a_step = |flags: &str| {
            let rows = sandbox.columns(&format!("t.gpuprof -r operators {flags}"), &["Operator", "FLOP"]);
            let counted = rows.iter().filter(|row| ["mm", "conv", "attention"].iter().any(|sign| row.contains(sign)));
            counted.filter_map(|row| row.split_once('|')?.1.parse::<f64>().ok()).sum::<f64>() / 10.0
        };
        let utilization = &sandbox.explain("t.gpuprof", "")["flop_utilization"];
        assert_eq!((of_a_step("--range forward"), of_a_step("")), (forward, whole), "{model}");
        assert_eq!(utilization["flop_per_step"].as_f64(), Some(whole), "{model}");
    }
}

/// Twenty made-up steps of 2 ms on that device, each with those operators, their kernels and microseconds.
fn made_up(device: &str, operators: &[(&str, Value, &str, u64)]) -> Sandbox {
    let (sandbox, mut events) = (Sandbox::new(), Vec::new());
    let mut add = |cat: &str, name: &str, [ts, dur]: [u64; 2], args: Value| {
        events
            .push(json!({"ph": "X", "cat": cat, "name": name, "pid": 7, "tid": 7, "ts": ts, "dur": dur, "args": args}));
    };
    for step in 0..20 {
        let mut time = 1000 + 2000 * step;
        add("user_annotation", "step", [time, 2000], json!({}));
        for (operator, shapes, kernel, micros) in operators {
            add("cpu_op", operator, [time + 1, 4], json!({"Input Dims": shapes}));
            add("cuda_runtime", "cudaLaunchKernel", [time + 2, 1], json!({"correlation": time}));
            add("kernel", kernel, [time + 3, *micros], json!({"device": 0, "stream": 7, "correlation": time}));
            time += micros;
        }
    }
    let trace = json!({"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": device}], "traceEvents": events});
    sandbox.write("t.json", trace.to_string());
    sandbox
}

#[test]
fn a_rate_is_a_share_of_the_peak_for_its_type_and_one_far_below_is_a_finding() {
    let add = "void vectorized_elementwise_kernel<4, CUDAFunctor_add<float>>(int)";
    let operators = [
        ("aten::mm", json!([[5000, 4000], [4000, 4000]]), "sm90_xmma_gemm_bf16bf16_bf16f32", 200),
        ("aten::bmm", json!([[2, 1000, 2000], [2, 2000, 2500]]), "sm90_xmma_gemm_f32f32_tf32f32_f32", 1000),
        ("aten::add", json!([[25_000_000], [25_000_000], []]), add, 100),
        (
            "aten::_flash_attention_forward",
            json!([[900, 8, 64], [900, 8, 64], [900, 8, 64], [5], [5]]),
            "flash_fwd_kernel",
            10,
        ),
    ];
    let columns = ["Operator", "Data Type", "FLOP/s", "FLOP/s (% of peak)", "Bytes/s", "Bytes/s (% of peak)"];
    let sandbox = made_up("NVIDIA H100 80GB HBM3", &operators);
    assert_eq!(
        sandbox.columns("t.json -r operators", &columns),
        [
            "aten::bmm|TF32|20000000000000|4.0|76000000000|2.3",
            "aten::mm|FP16/BF16|800000000000000|80.8|560000000000|16.7",
            "aten::add|FP32|250000000000|0.4|3000000000000|89.6",
            "aten::_flash_attention_forward|||||"
        ]
    );
    let explained = sandbox.explain("t.json", "");
    let slow = explained["findings"].as_array().unwrap().iter().filter(|own| own["kind"] == "slow_operator");
    assert_eq!(Vec::from_iter(slow.map(|own| &own["operator"])), ["aten::bmm"]);
    let share = explained["flop_utilization"]["share"].as_f64().unwrap();
    assert!((share - (160e9 / 989.5e12 + 20e9 / 494.5e12) / 2e-3).abs() < 1e-4, "{share}");

    let sandbox = made_up("Some new GPU", &operators);
    assert_eq!(sandbox.columns("t.json -r operators", &columns)[0], "aten::bmm|TF32|20000000000000||76000000000|");
    assert!(!sandbox.gpu_prof("explain t.json").go().exits(0).stdout.contains("Far below"));
}
