//! Tests that install OpenVINO or several old wheels. Run them with `-- --ignored`.

#[allow(dead_code, reason = "each test binary uses a part of it")]
#[path = "../common/mod.rs"]
mod common;
mod openvino;
