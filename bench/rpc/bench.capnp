@0xc4a1f0d3b2e59677;

struct Flat {
  id @0 :Int64;
  quantity @1 :Int32;
  flags @2 :UInt32;
  urgent @3 :Bool;
  price @4 :Float64;
  weight @5 :Float64;
  placed @6 :Int64;
  shelf @7 :Int32;
  item @8 :Text;
  note @9 :Text;
}

struct Order {
  enum Priority {
    standard @0;
    express @1;
    overnight @2;
  }
  struct Attribute {
    key @0 :Text;
    value @1 :Text;
  }
  struct Line {
    sku @0 :Text;
    title @1 :Text;
    quantity @2 :Int32;
    price @3 :Float64;
  }
  id @0 :Int64;
  customer @1 :Text;
  priority @2 :Priority;
  coupon @3 :Text;
  attributes @4 :List(Attribute);
  lines @5 :List(Line);
}

interface Bench {
  sum @0 (a :Int64, b :Int64) -> (answer :Int64);
  digest @1 (entry :Flat) -> (answer :Int64);
  add @2 (a :Int64, b :Int64) -> ();
  file @3 (entry :Flat) -> ();
  total @4 () -> (answer :Int64);
  place @5 (entry :Order) -> (id :Int64, total :Float64, amounts :List(Float64));
}
