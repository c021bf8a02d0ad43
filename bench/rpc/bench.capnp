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

interface Bench {
  sum @0 (a :Int64, b :Int64) -> (answer :Int64);
  digest @1 (entry :Flat) -> (answer :Int64);
  add @2 (a :Int64, b :Int64) -> ();
  file @3 (entry :Flat) -> ();
  total @4 () -> (answer :Int64);
}
