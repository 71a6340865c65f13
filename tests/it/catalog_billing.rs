//! From list prices to the bill.

use nodecast::{
    api::{CapacityType, Labels, Money},
    catalog::{BilledNode, bill},
    input::Objects,
};

use crate::{catalog::object, support::objects};

fn billing(settings: &str) -> String {
    object("nodecast/v1", "Billing", "name: b", settings)
}

#[test]
fn commitments_are_paid_whether_used_or_not() {
    use CapacityType::{OnDemand, Spot};
    let labels = Labels::default();
    let fleet = [
        ("m5.large", OnDemand, 1.0),
        ("m5.large", OnDemand, 1.0),
        ("c5.large", OnDemand, 2.0),
        ("m5.large", Spot, 0.5),
    ]
    .map(|(name, capacity_type, price)| BilledNode::new(name, &labels, "a", capacity_type, Money::from_dollars(price)));
    let rows = [
        ("", 4.5, 0.0),
        ("discounts: [{percent: 50, family: c5}, {percent: 10, capacityType: on-demand}]", 3.3, 0.0),
        ("savingsPlans: [{hourlyCommitment: 1.5, discountPercent: 25}]", 4.0, 0.0),
        ("savingsPlans: [{hourlyCommitment: 5, discountPercent: 25}]", 5.5, 2.0),
        ("savingsPlans: [{hourlyCommitment: 2, discountPercent: 50, family: m5}]", 4.5, 1.0),
        ("reservations: [{instanceType: m5.large, count: 3, price: 0.6}]", 4.3, 0.6),
        ("reservations: [{instanceType: m5.large, zone: b, count: 1, price: 1}]", 5.5, 1.0),
        (
            "reservations: [{instanceType: c5.large, count: 1, price: 1}], savingsPlans: [{hourlyCommitment: 0.5, discountPercent: 50}], discounts: [{percent: 20}]",
            2.7,
            0.0,
        ),
    ];
    for (settings, billed, unused) in rows {
        let objects = objects(&billing(settings));
        let bill = bill(&[objects.billings.get("", "b").unwrap()], fleet);
        assert_eq!([bill.list, bill.billed, bill.unused].map(Money::dollars), [4.5, billed, unused], "{settings}");
    }
}

#[test]
fn a_setting_that_would_misprice_is_refused() {
    for (settings, message) in
        [("discounts: [{percent: 120}]", "from 0 to 100"), ("discounts: [{percent: 5, famly: m5}]", "famly")]
    {
        assert!(Objects::from_yaml(&billing(settings)).unwrap_err().to_string().contains(message), "{settings}");
    }
}
