// A bookmark or a typed address lacks the session's folder, so its request had no cookie.
// Unlike cookies, local storage is kept apart by port.

const address = new URL(location.href);
const refused = address.searchParams.has("token");
address.searchParams.delete("token");
history.replaceState(null, "", address); // A wrong token may be a mistyped one, or another secret.

const session = !refused && localStorage.getItem("session");
if (session && !location.pathname.startsWith(`${session}/`)) {
  address.pathname = session + address.pathname.replace(/^\/~\w+/, "");
  if (address.pathname === session) address.pathname += "/";
  location.replace(address);
}
