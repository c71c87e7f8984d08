// A bookmark or a typed address lacks the session's folder, so its request had no cookie.
// Unlike cookies, local storage is kept apart by port.

const session = localStorage.getItem("session");
if (session && !location.pathname.startsWith(`${session}/`)) {
  const address = new URL(location.href);
  address.pathname = session + address.pathname.replace(/^\/~\w+/, "");
  if (address.pathname === session) address.pathname += "/";
  location.replace(address);
}
