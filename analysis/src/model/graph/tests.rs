//! Classes and weights' axes. The expected values are from the operators' specifications.

use super::{Attributes, Bounds, Class, Op};

fn class(kind: &str, attributes: Attributes<'_>) -> Class {
    Op::new("op", kind, &attributes).class
}

fn operation(code: u32) -> Attributes<'static> {
    Attributes { operation: Some(code), ..Attributes::default() }
}

fn bounded(min: f32, max: f32) -> Attributes<'static> {
    Attributes { bounds: Some(Bounds { min, max }), ..Attributes::default() }
}

#[test]
fn every_format_spells_a_relu_its_own_way() {
    for kind in ["Relu", "Relu6", "RELU", "RELU6", "aten.relu", "aten.relu_", "aten::relu.out", "aten.relu6"] {
        assert!(Class::of_type(kind).is_relu(), "{kind}");
    }
}

#[test]
fn a_part_of_a_name_proves_nothing() {
    for kind in ["LeakyRelu", "Prelu", "PRelu", "ThresholdedRelu", "aten.leaky_relu", "Relu1", "MyRelu", "my.relu"] {
        assert!(!Class::of_type(kind).may_be_relu(), "{kind}");
    }
    for kind in ["LogSoftmax", "aten._log_softmax", "aten.hardtanh", "Atanh", "aten.log_sigmoid"] {
        assert!(!Class::of_type(kind).has_fixed_range(), "{kind}");
    }
    for kind in ["QuantizeLinear", "Convert", "ResizeBilinear", "ElementWiseMultiply", "aten.upsample_bilinear2d"] {
        assert!(!Class::of_type(kind).is_matrix_product(), "{kind}");
    }
    assert!(!Class::of_type("TransposeConv2d").is_copy());
}

#[test]
fn a_clamp_is_what_its_bounds_say() {
    for kind in ["Clip", "ReluMinMax", "aten.hardtanh", "aten.clamp"] {
        assert!(class(kind, bounded(0.0, 6.0)).is_relu(), "{kind}");
        assert!(!class(kind, bounded(-1.0, 1.0)).may_be_relu(), "{kind}");
        assert_eq!(class(kind, Attributes::default()), Class::UnknownClamp);
        assert_eq!(class(kind, bounded(f32::NAN, 1.0)), Class::UnknownClamp);
    }
    assert_eq!(Attributes::bounds_or_defaults("aten.hardtanh", None, Some(2.0)), Bounds { min: -1.0, max: 2.0 });
    assert_eq!(Attributes::bounds_or_defaults("aten.clamp", Some(0.0), None), Bounds::RELU);
}

#[test]
fn a_family_is_what_its_operation_says() {
    for kind in ["ElementWiseNeuron", "Neuron"] {
        assert_eq!(class(kind, operation(1)), Class::OtherActivation);
        assert_eq!(class(kind, operation(4)), Class::Clamp(Bounds::RELU));
        assert_eq!(class(kind, Attributes { operation: Some(5), ..bounded(0.0, 6.0) }), Class::Clamp(Bounds::RELU6));
        assert_eq!(class(kind, operation(6)), Class::Sigmoid);
        assert_eq!(class(kind, operation(8)), Class::Tanh);
        assert_eq!(class(kind, operation(99)), Class::UnknownActivation);
        assert_eq!(class(kind, Attributes::default()), Class::UnknownActivation);
    }
    let binary = [0, 2, 6, 13, 18].map(|code| class("Eltwise_Binary", operation(code)));
    assert_eq!(binary, [Class::Add, Class::Divide, Class::Discrete, Class::Multiply, Class::Subtract]);
    assert_eq!(class("Eltwise_Binary", Attributes::default()), Class::UnknownBinary);
    assert_eq!(class("Pool", Attributes { selected_kind: b"PoolMax2d", ..Attributes::default() }), Class::MaxPool);
    assert_eq!(class("Pool", operation(0)), Class::UnknownPool);
}

#[test]
fn a_member_of_a_family_has_the_type_that_it_selects() {
    let add = Op::new("op", "ElementWiseAdd", &Attributes::default());
    assert!(add.may_have_type_of(&Op::new("op", "Eltwise_Binary", &operation(0))));
    assert!(add.may_have_type_of(&Op::new("op", "Eltwise_Binary", &Attributes::default())));
    assert!(!add.may_have_type_of(&Op::new("op", "Eltwise_Binary", &operation(13))));
    assert!(!add.may_have_type_of(&Op::new("op", "Pool", &Attributes::default())));
}

#[test]
fn the_operator_decides_the_channel_axis() {
    let axis = |kind, transposed, rank| {
        Op::new("op", kind, &Attributes { transposed, ..Attributes::default() }).channel_axis(rank)
    };
    assert_eq!(axis("Gemm", Some(true), 2), Some(0));
    assert_eq!(axis("Gemm", Some(false), 2), Some(1));
    assert_eq!(axis("Gemm", None, 2), None);
    assert_eq!(axis("MatMul", Some(false), 2), Some(1));
    assert_eq!(axis("MatMul", Some(false), 4), Some(3));
    assert_eq!(axis("MatMul", Some(true), 4), Some(2));
    assert_eq!(axis("MatMul", Some(false), 1), None);
    assert_eq!(axis("Conv", None, 4), Some(0));
    assert_eq!(axis("ConvTranspose", None, 4), Some(1));
    for kind in ["Conv2d", "DepthWiseConv2d", "TransposeConv2d"] {
        assert_eq!(axis(kind, None, 4), Some(3), "{kind}");
    }
    assert_eq!(axis("Conv3d", None, 5), Some(4));
    assert_eq!(axis("FullyConnected", None, 2), Some(0));
    assert_eq!(axis("aten.linear", None, 2), Some(0));
    assert_eq!(axis("aten.addmm", None, 2), Some(1));
    assert_eq!(axis("aten.convolution", Some(false), 4), Some(0));
    assert_eq!(axis("aten.convolution", Some(true), 4), Some(1));
    assert_eq!(axis("LayerNorm", None, 2), None);
}

#[test]
fn the_operator_decides_which_inputs_are_the_weight_and_the_bias() {
    let operands = |kind, inputs| {
        let op = Op { inputs: (0..inputs).collect(), ..Op::new("op", kind, &Attributes::default()) };
        (op.weight(), op.bias())
    };
    assert_eq!(operands("Conv2d", 3), (Some(1), Some(2)));
    assert_eq!(operands("Gemm", 2), (Some(1), None));
    assert_eq!(operands("aten.addmm", 3), (Some(2), Some(0)));
    assert_eq!(operands("QLinearConv", 9), (Some(3), Some(8)));
    assert_eq!(operands("LayerNormalization", 3), (Some(1), Some(2)));
    assert_eq!(operands("Add", 2), (None, None));
}
