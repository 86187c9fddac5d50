use super::*;
use crate::Result;
use crate::compare::Sums;
use crate::model::{Permutation, Role, Samples, Shape};

struct Tensor {
    clues: Clues,
    reference: Vec<f32>,
    device: Vec<f32>,
}

impl Tensor {
    /// Random values of the shape `dims`, which the device holds transposed by `to_device`.
    fn new(dims: &[u32], to_device: &[usize]) -> Self {
        let reference = noise(dims.iter().product(), 1);
        let mut indices = vec![0];
        for &axis in to_device {
            let stride: u32 = dims[axis + 1..].iter().product();
            indices = indices.iter().flat_map(|start| (0..dims[axis]).map(move |i| start + i * stride)).collect();
        }
        let device = indices.iter().map(|&index| reference[index as usize]).collect();
        let device_shape = Shape::new(to_device.iter().map(|&axis| dims[axis])).ok();
        Self { clues: Clues { device_shape, ..Clues::default() }, reference, device }
    }

    fn garbage(mut self) -> Self {
        self.device = noise(self.device.len() as u32, 2);
        self
    }

    fn compare(&self, order: &Order) -> Result<Sums> {
        let mut scratch = vec![0; 4 * self.device.len()];
        let mut sums = Sums::default();
        sums.add(Samples::from_f32(&self.reference), order.undo(Samples::from_f32(&self.device), &mut scratch)?)?;
        Ok(sums)
    }
}

fn noise(count: u32, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.f32()).collect()
}

fn choose(tensors: &[Tensor]) -> Vec<Choice> {
    let usual = |tensor: &Tensor| Choice::among_usual(tensor.clues, |order| tensor.compare(order)).unwrap();
    let mut choices: Vec<_> = tensors.iter().map(usual).collect();
    settle(&mut choices, |index, order| tensors[index].compare(order)).unwrap();
    choices
}

/// The name of the last tensor's order, and why it was chosen.
fn last(tensors: &[Tensor]) -> String {
    let choice = choose(tensors).pop().unwrap();
    format!("{} {:?}", choice.order, choice.basis)
}

const NCHW: &[u32] = &[1, 6, 9, 11];
const KEPT: &[usize] = &[0, 1, 2, 3];
const TO_NHWC: &[usize] = &[0, 2, 3, 1];

#[test]
fn any_transpose_is_undone_from_either_shape_or_both() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..60 {
        let mut dims = vec![9, 8];
        dims.extend((0..rng.usize(..4)).map(|_| rng.u32(1..4)));
        rng.shuffle(&mut dims);
        let mut to_device: Vec<usize> = (0..dims.len()).collect();
        rng.shuffle(&mut to_device);
        let mut tensor = Tensor::new(&dims, &to_device);
        let device = tensor.clues.device_shape;
        let reference = Shape::new(dims.iter().copied()).ok();
        for shapes in [(device, None), (None, reference), (device, reference)] {
            (tensor.clues.device_shape, tensor.clues.reference_shape) = shapes;
            let choice = choose(core::slice::from_ref(&tensor))[0];
            assert_eq!((choice.sums.error_max, choice.basis), (0.0, Basis::Inferred), "{dims:?} {to_device:?}");
        }
    }
}

#[test]
fn an_order_has_the_name_of_the_devices_layout() {
    let cases: [(&[u32], &[usize], &str); 7] = [
        (NCHW, KEPT, "same"),
        (NCHW, TO_NHWC, "nhwc"),
        (NCHW, &[0, 3, 1, 2], "nchw"),
        (NCHW, &[0, 2, 1, 3], "transposed[0,2,1,3]"),
        (&[1, 8, 9], &[0, 2, 1], "nwc"),
        (&[1, 3, 4, 5, 6], &[0, 2, 3, 4, 1], "ndhwc"),
        (&[8, 9], &[1, 0], "transposed[1,0]"),
    ];
    for (dims, to_device, name) in cases {
        assert_eq!(last(&[Tensor::new(dims, to_device)]), format!("{name} Inferred"));
    }
}

#[test]
fn a_usual_order_that_is_partly_right_does_not_end_the_search() {
    assert_eq!(last(&[Tensor::new(&[2, 2, 8, 9], &[1, 2, 3, 0])]), "transposed[3,0,1,2] Inferred");
}

#[test]
fn a_wrong_scale_does_not_hide_the_order() {
    let mut tensor = Tensor::new(NCHW, TO_NHWC);
    tensor.device.iter_mut().for_each(|value| *value = *value * 50.0 + 7.0);
    assert_eq!(last(&[tensor]), "nhwc Inferred");
}

#[test]
fn without_a_shape_the_channels_are_found_among_the_divisors() {
    let mut tensor = Tensor::new(NCHW, TO_NHWC);
    tensor.clues = Clues { elements: Some(6 * 9 * 11), ..Clues::default() };
    assert_eq!(choose(&[tensor])[0].order.reference_shape(), Shape::new([1, 6, 99, 1]).ok());
}

#[test]
fn a_stated_order_stands_unless_the_values_show_another() {
    let stated = |mut tensor: Tensor| {
        tensor.clues.stated = Permutation::to_channels_first(4).ok();
        last(&[tensor])
    };
    assert_eq!(stated(Tensor::new(NCHW, TO_NHWC)), "nhwc Confirmed");
    assert_eq!(stated(Tensor::new(NCHW, TO_NHWC).garbage()), "nhwc Stated");
    assert_eq!(stated(Tensor::new(NCHW, KEPT)), "same Inferred");
}

#[test]
fn a_tensor_that_cannot_show_its_order_follows_the_others_unless_it_is_an_input() {
    let moved = || Tensor::new(NCHW, TO_NHWC);
    assert_eq!(last(&[moved().garbage()]), "same Assumed");
    assert_eq!(last(&[moved(), moved().garbage()]), "nhwc Majority");
    assert_eq!(last(&[moved(), Tensor::new(&[1, 64, 1, 1], TO_NHWC)]), "nhwc Majority");
    assert_eq!(last(&[moved(), Tensor::new(NCHW, KEPT), moved().garbage()]), "same Assumed");
    let mut input = moved().garbage();
    input.clues.role = Role::Input;
    assert_eq!(last(&[moved(), input]), "same Assumed");
}

#[test]
fn correlation_is_pearsons_and_zero_for_a_constant() {
    let correlation = |reference: &[f32], device: &[f32]| {
        let mut sums = Sums::default();
        sums.add(Samples::from_f32(reference), Samples::from_f32(device)).unwrap();
        sums.correlation()
    };
    // About their means these are (-1, 0, 1) and (-1, 1, 0): a product of 1 over lengths of √2.
    assert_eq!(correlation(&[1.0, 2.0, 3.0], &[4.0, 6.0, 5.0]), 0.5);
    assert_eq!(correlation(&[1.0, 2.0, 3.0], &[0.1; 3]), 0.0);
    assert_eq!(correlation(&[], &[]), 0.0);
}
