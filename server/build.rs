fn main() {
    // `sqlx::migrate!` cannot tell cargo about a file that is not there yet.
    println!("cargo::rerun-if-changed=migrations");
}
