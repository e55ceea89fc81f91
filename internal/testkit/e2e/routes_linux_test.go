package e2e

import "testing"

func TestReachPort80OfAPrivateAddress(t *testing.T) {
	t.Parallel()
	laptop, gpu := twoMachines(t)
	gpu.serve("--listen", "0.0.0.0:80", "--allow-anonymous")
	laptop.chromium().open("http://" + gpuIP + onlyWebRTC).playsPattern()
}

func TestReachAfterANATRebinds(t *testing.T) {
	t.Parallel()
	laptop, gpu := twoMachines(t)
	laptop.blockOutgoing("meta l4proto tcp")
	gpu.serve("--public-address", gpuIP)
	laptop.forwardHTTP(gpu)
	page := laptop.chromium().open(forwardedPage+onlyWebRTC, before(`{
		const offer = RTCPeerConnection.prototype.createOffer;
		RTCPeerConnection.prototype.createOffer = function () { window.offers = (window.offers ?? 0) + 1; return offer.call(this); };
	}`))
	page.playsPattern()
	laptop.run("nft table ip rebind {" +
		" chain out { type filter hook output priority -300; oifname eth0 udp sport set udp sport xor 1; };" +
		" chain in { type filter hook prerouting priority -300; iifname eth0 udp dport set udp dport xor 1; }; }")
	page.playsPattern()
	page.expect("offers === 1")
}

func TestAWHEPPlayerMayPutAudioFirstInOneBundle(t *testing.T) {
	t.Parallel()
	s := servePattern(t)
	browser := startChromium(t)
	browser.open(s.url).playsPattern()
	page := browser.open(s.url + "/healthz")
	page.run(`(async () => {
		const peer = new RTCPeerConnection({bundlePolicy: "max-bundle"}), video = document.createElement("video");
		for (const kind of ["audio", "video"]) peer.addTransceiver(kind, {direction: "recvonly"});
		peer.ontrack = ({streams}) => Object.assign(video, {srcObject: streams[0], muted: true}).play();
		await peer.setLocalDescription();
		const answer = await fetch("/whep", {method: "POST", headers: {"Content-Type": "application/sdp"}, body: peer.localDescription.sdp});
		await peer.setRemoteDescription({type: "answer", sdp: await answer.text()});
		Object.assign(window, {peer, shown: document.body.appendChild(video)});
	})()`)
	page.waitFor("window.shown?.getVideoPlaybackQuality().totalVideoFrames > 5")
}
