/**
 * Workarounds for libraries' bugs. May use only Netty. This is the list of all such workarounds,
 * with those that must stay in another class. Go through it when a library is upgraded. Where an
 * entry names no upstream report or no fixed version, none is known.
 *
 * <p>Netty 4.2.21. No version is known to retire any of these; the first two remain in 4.2.22.
 *
 * <ul>
 *   <li>{@code GuardedEpoll}: a closed socket's events reach the next socket with its descriptor.
 *   <li>{@code GuardedEpoll}: a socket that was taken out of epoll (since netty#16689) is not put
 *       back.
 *   <li>{@code FoldedLines}: each folded HTTP/1 line copies the whole value, with no limit or hook.
 *   <li>{@code HalfCloseSslHandler}: reading a close_notify ends writing too, even in TLS 1.3.
 *   <li>{@code PaddedChunkSizes}: a chunk size with blanks around it is refused, with no setting.
 *   <li>{@code upstream.ResponseDecoder}: a response's field name is cut at its first blank.
 *   <li>{@code server.Http1Heads}: {@code Sec-WebSocket-Key1} gives a request an unframed body.
 *   <li>{@code server.SocksHandshake}: a SOCKS5 name is read as Latin-1 and made into punycode.
 *   <li>{@code http.Http2Endpoint}: headers after a stream's end get the wrong error code, and a
 *       reused stream identifier is only a stream error. Both workarounds match Netty's messages.
 *   <li>{@code http.Http2Endpoint}: the HTTP/2 handler goes on reading a paused channel.
 *   <li>{@code exchange.Download}: an HTTP/2 response with a length may end with no data.
 *   <li>{@code credential.BodyInflater}: zlib is recognised only with a 32 KiB window, and padding
 *       after the last of several gzip members is refused.
 * </ul>
 *
 * <p>Other libraries. No version is known to retire these.
 *
 * <ul>
 *   <li>{@code yaml.Lookahead}: SnakeYAML 2.7 takes quadratic time over a long word or comment.
 *   <li>{@code tls.LeafCertificateCache}: Caffeine 3.3.1 logs a stack trace for each failed load.
 *   <li>{@code state.Pem}: Bouncy Castle 1.87 reports bad ASN.1 with unchecked exceptions.
 * </ul>
 *
 * <p>The JDK. An entry goes once its version is the oldest that Postern supports.
 *
 * <ul>
 *   <li>{@code review.Source}: {@code Files.newInputStream} fails on a pipe (JDK-8233451). Java 24.
 *   <li>{@code review.Progress}: Java 22 to 24 have a console even with no terminal. Java 25.
 *   <li>{@code net.PathText}: changing case takes quadratic time over letters that grow, as ß does.
 *   <li>{@code node.ApiConnection}: the HTTP client fails a call beyond the server's stream limit.
 * </ul>
 */
@NullMarked
package dev.postern.engine.workaround;

import org.jspecify.annotations.NullMarked;
