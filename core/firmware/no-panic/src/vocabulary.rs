//! The types that every reader speaks, with errors and limits.

use core::fmt::Display;

use qnnscope_core::Error;
use qnnscope_core::format::results::{self, Stem};
use qnnscope_core::limits::{self, Budget};
use qnnscope_core::model::{
    Affine, Batch, DataType, Event, EventKind, Permutation, Role, Samples, Shape, Soc, Storage, Unit, Value, Version,
};

use crate::unknown::{any, drain, print, prove};

pub fn all() {
    prove! {
        print(any::<Error>());
        limits::at_most(any(), any(), any());
        Budget::for_input(any());
        Budget::add_input(any(), any());
        Budget::spend(any(), any());

        DataType::from_name(any());
        DataType::name(any());
        DataType::storage(any());
        DataType::bits(any());
        DataType::is_float(any());
        DataType::is_fixed_point(any());
        DataType::code_range(any());
        print(any::<DataType>());
        Storage::size(any());
        Affine::real_range(any(), any());
        Role::from_code(any());
        Shape::new(any::<&[u32]>().iter().copied());
        Shape::elements(any());
        print(any::<Shape>());

        Permutation::new(any::<&[usize]>().iter().copied());
        Permutation::identity(any());
        Permutation::to_channels_last(any());
        Permutation::to_channels_first(any());
        drain(Permutation::between(any(), any()));
        Permutation::likeliest_between(any(), any());
        Permutation::evident_between(any(), any());
        Permutation::rank(any());
        drain(Permutation::axes(any()));
        Permutation::moved_axis(any(), any());
        Permutation::inverse(any());
        Permutation::apply(any(), any());
        Permutation::is_identity(any());
        print(any::<Permutation>());

        print(results::folder_name(any()));
        results::sample_number(any());
        print(results::file_name(Stem::new(any()), any()));
        results::split_native(any());
        print(results::sanitised(any()));
        results::make_distinct(any(), any::<fn(&dyn Display) -> usize>());

        Samples::new(any(), any(), any());
        Samples::from_f32(any());
        Samples::len(any());
        Samples::is_empty(any());
        Samples::slice(any(), any(), any());
        Samples::bytes(any());
        Samples::data_type(any());
        Samples::storage(any());
        Samples::encoding(any());

        Batch::new(any(), any());
        Event::new(any(), any(), any(), any());
        Event::call(any());
        Event::operator(any());
        EventKind::from_label(any());
        EventKind::is_backend_specific(any());
        Unit::from_code(any());
        Value::number(any());

        Soc::all();
        Soc::from_model(any());
        Soc::find(any());
        Version::parse(any());
        print(any::<Version>());
    }
}
