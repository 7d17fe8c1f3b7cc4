// Package server holds small real servers, and their clients, for measuring what
// a timer library is worth among system calls. They listen on loopback only.
//
// A [Server] speaks HTTP through net/http, or one-byte messages over TCP, to
// clients in its own process. Each connection has an idle timeout that every
// request resets, and a heartbeat; each request has a deadline.
//
// [Host] runs the clients in another process, so that the server's CPU time is
// its own. [Echo] and [Gateway] are handlers for it.
package server
