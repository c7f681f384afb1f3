mod diagnosis;
mod fast_judge;
mod gate;
mod kernel;
mod method;
mod truth;
