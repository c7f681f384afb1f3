//! Tests that install OpenVINO or several old wheels. Run them with `-- --ignored`.

#[path = "../common/mod.rs"]
mod common;
mod known_faults;
mod openvino;
mod quiet;
mod repro;
