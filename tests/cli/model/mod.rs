mod audit;
mod build;
mod diff;
mod encodings;
mod guards;
mod inspect;
mod shipping;
