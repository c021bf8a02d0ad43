// For workerd: a Durable Object for each account. POST /ACCOUNT/CENTS answers with the new balance.
import { DurableObject } from "cloudflare:workers";

export class Account extends DurableObject {
  // The object's output gate holds the answer until the write is on disk.
  deposit(cents) {
    this.cents = (this.cents ?? this.ctx.storage.kv.get("cents") ?? 0) + cents;
    this.ctx.storage.kv.put("cents", this.cents);
    return this.cents;
  }
}

export default {
  async fetch(request, env) {
    const [account, cents] = request.url.split("/").slice(-2);
    return new Response(`${await env.accounts.getByName(account).deposit(Number(cents))}\n`);
  },
};
