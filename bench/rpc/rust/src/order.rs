//! The order of ../../order.h, in the cheapest types that hold it.
//!
//! A string of up to 24 bytes needs no allocation, and the map is a list of pairs.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

const CUSTOMER: &str = "Zoë Müller-Lindström";
const COUPON: &str = "WINTER-15";
const ATTRIBUTES: [(&str, &str); 3] = [
    ("channel", "web"),
    ("currency", "EUR"),
    ("warehouse", "rotterdam-2"),
];
const LINES: [(&str, &str, f64); 5] = [
    ("KB-1042-BLK", "Mechanical keyboard", 89.99),
    ("MS-2210-GRY", "Wireless mouse", 24.95),
    ("CB-0307-2M", "USB-C cable, braided, 2 m", 9.49),
    (
        "MN-2701-QHD",
        "27-inch monitor with adjustable stand",
        279.01,
    ),
    ("LP-0088-WHT", "Desk lamp", 34.9),
];

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Priority {
    Standard,
    Express,
    Overnight,
}

#[derive(Debug, Serialize, Deserialize)]
struct Line {
    sku: CompactString,
    title: CompactString,
    quantity: i32,
    price: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Order {
    id: i64,
    customer: CompactString,
    priority: Priority,
    coupon: Option<CompactString>,
    attributes: Vec<(CompactString, CompactString)>,
    lines: Vec<Line>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Receipt {
    id: i64,
    total: f64,
    amounts: Vec<f64>,
}

fn quantity(n: i64, line: usize) -> i32 {
    (n & 7) as i32 + line as i32 + 1
}

fn first_byte(text: &str) -> i64 {
    text.as_bytes()[0].into()
}

impl Order {
    pub fn numbered(n: i64) -> Self {
        let text = CompactString::const_new;
        let lines = LINES.iter().enumerate();
        Self {
            id: n,
            customer: text(CUSTOMER),
            priority: [Priority::Standard, Priority::Express][(n & 1) as usize],
            coupon: Some(text(COUPON)),
            attributes: ATTRIBUTES.map(|(k, v)| (text(k), text(v))).into(),
            lines: lines
                .map(|(i, &(sku, title, price))| Line {
                    sku: text(sku),
                    title: text(title),
                    quantity: quantity(n, i),
                    price,
                })
                .collect(),
        }
    }

    pub fn receipt(&self) -> Receipt {
        let mut fee = self.priority as i64 + first_byte(&self.customer);
        fee += self.coupon.as_deref().map_or(0, first_byte);
        for (key, value) in &self.attributes {
            fee += first_byte(key) + first_byte(value);
        }
        let mut amounts = Vec::with_capacity(self.lines.len());
        for line in &self.lines {
            fee += first_byte(&line.sku) + first_byte(&line.title);
            amounts.push(f64::from(line.quantity) * line.price);
        }
        Receipt {
            id: self.id,
            total: amounts.iter().sum::<f64>() + fee as f64,
            amounts,
        }
    }
}

impl Receipt {
    pub fn check(&self, n: i64) {
        assert!(self.id == n && self.amounts.len() == LINES.len());
        let mut fee = (n & 1) + first_byte(CUSTOMER) + first_byte(COUPON);
        for (key, value) in ATTRIBUTES {
            fee += first_byte(key) + first_byte(value);
        }
        for (i, (sku, title, price)) in LINES.into_iter().enumerate() {
            fee += first_byte(sku) + first_byte(title);
            assert_eq!(self.amounts[i], f64::from(quantity(n, i)) * price);
        }
        assert_eq!(self.total, self.amounts.iter().sum::<f64>() + fee as f64);
    }
}
