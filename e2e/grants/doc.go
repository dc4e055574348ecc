// Package grants tests the grants beyond plain folders: repositories, sockets,
// databases, secrets in arguments and files, and the private home.
package grants
