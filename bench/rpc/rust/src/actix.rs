//! actix: `rpc-actix COUNT WINDOW` asks an actor on the same thread for so many sums, with at most
//! WINDOW in flight, and prints the nanoseconds an ask. ../../local.c does the same with tellask.

use actix::{Actor, Context, Handler, Message, System};
use std::{env, time::Instant};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ADDEND: i64 = 7;

struct Sum(i64, i64);

impl Message for Sum {
    type Result = i64;
}

struct Service;

impl Actor for Service {
    type Context = Context<Self>;
}

impl Handler<Sum> for Service {
    type Result = i64;

    fn handle(&mut self, Sum(a, b): Sum, _: &mut Context<Self>) -> i64 {
        a + b
    }
}

async fn nanoseconds_an_ask(count: i64, window: usize) -> f64 {
    let to = Service::create(|context| {
        context.set_mailbox_capacity(window + 1);
        Service
    });
    let mut answers = Vec::with_capacity(window);
    let start = Instant::now();
    if window == 1 {
        for n in 0..count {
            assert_eq!(to.send(Sum(n, ADDEND)).await.unwrap(), n + ADDEND);
        }
    } else {
        for first in (0..count).step_by(window) {
            let batch = first..count.min(first + window as i64);
            answers.extend(batch.clone().map(|n| to.send(Sum(n, ADDEND))));
            for (n, answer) in batch.zip(answers.drain(..)) {
                assert_eq!(answer.await.unwrap(), n + ADDEND);
            }
        }
    }
    start.elapsed().as_secs_f64() * 1e9 / count as f64
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [count, window] = &arguments[..] else {
        panic!("usage: rpc-actix COUNT WINDOW");
    };
    let asks = nanoseconds_an_ask(count.parse().unwrap(), window.parse().unwrap());

    // On a task of its own, the caller is woken without a visit to the I/O driver.
    let figure = System::new().block_on(async { actix::spawn(asks).await });
    println!("{}", figure.unwrap());
}
