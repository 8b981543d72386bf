pub mod plan;
pub mod reload;
pub mod resolve;
